import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import starcast
from starcast.estimator import Estimator

RMSE = "neg_root_mean_squared_error"


@pytest.fixture
def ratings(city):
    return city.ratings["user", "item", "time"], city.ratings["rating"].to_numpy()


def test_it_predicts_what_the_library_does(city, ratings):
    X, y = ratings
    expected = starcast.fit(city, "means").predict(X)["prediction"]
    for kind in X, X.to_pandas(), X["user", "item"].to_numpy():
        assert np.allclose(Estimator("means").fit(kind, y).predict(kind), expected)


def test_columns_may_have_any_names():
    X = pd.DataFrame({"a": [1, 1, 2], "b": [7.0, 8.0, 7.0]}, index=[5, 3, 1])
    estimator = Estimator("means", columns={"user": "a", "item": "b"})
    predicted = estimator.fit(X, pd.Series([5, 1, 5], index=X.index)).predict(X)
    assert predicted[0] > predicted[1]


def test_a_grid_search_finds_the_better_setting(ratings):
    grid = {"model__item_shrinkage": np.array([5, 100_000])}
    search = GridSearchCV(Estimator("means"), grid, scoring=RMSE, cv=2).fit(*ratings)
    assert search.best_estimator_.predictor_.model == starcast.Means(item_shrinkage=5)
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0.02


def test_parameters_reach_into_members_and_survive_cloning():
    estimator = Estimator().set_params(model__members__als__rank=3, model="blend")
    assert clone(estimator).get_params()["model__members__als__rank"] == 3
    with pytest.raises(ValueError, match="no setting 'rnak'"):
        Estimator("als").set_params(model__rnak=3)


def test_published_averages_do_not_leak_into_the_folds(city, ratings):
    def scores(users, items):
        folds = KFold(2, shuffle=True, random_state=0)
        estimator = Estimator("bayes", users=users, items=items)
        return cross_val_score(estimator, *ratings, scoring=RMSE, cv=folds)

    without = (table.drop("published_mean") for table in (city.users, city.items))
    assert np.array_equal(scores(city.users, city.items), scores(*without))


def test_misuse_is_named(ratings):
    with pytest.raises(NotFittedError):
        Estimator().predict(ratings[0])
    with pytest.raises(starcast.InputError, match="y has 3"):
        Estimator().fit(ratings[0], [1, 2, 3])
