"""A person who is folded in from a few ratings."""

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import starcast


@pytest.mark.parametrize("kind", ["Mexican", "Pizza", "Thai", "Gyms"])
def test_loving_or_hating_a_kind_of_place_gives_different_lists(city_model, places, kind):
    is_kind = pl.col("categories").str.contains(kind)
    three = places.filter(is_kind)["item"].head(3)
    loving, hating = (city_model.recommend(rated=dict.fromkeys(three, stars)) for stars in (5, 1))
    assert len(loving.filter(is_kind)) >= 4
    assert hating.filter(is_kind).is_empty()
    assert not set(three) & {*loving["item"], *hating["item"]}


def test_it_does_so_from_ratings_alone(clubs_model):
    three = "2-0", "2-1", "2-2"
    loving, hating = (clubs_model.recommend(rated=dict.fromkeys(three, stars)) for stars in (5, 1))
    assert loving["item"].str.starts_with("2-").all()
    assert not hating["item"].str.starts_with("2-").any()


def test_a_visitors_stars_agree_in_recommend_predict_and_explain(city_model):
    rated = {"b1": 5, "b2": 1, "b3": 2}
    found = city_model.recommend(rated=rated, n=3)
    predicted = city_model.predict(found.select("item"), rated=rated)["prediction"]
    explained = [city_model.explain(None, item, rated=rated).prediction for item in found["item"]]
    assert found["prediction"].to_list() == pytest.approx(predicted.to_list())
    assert found["prediction"].to_list() == pytest.approx(explained, abs=1e-5)
    assert_frame_equal(city_model.recommend(rated=pd.Series(rated), n=3), found)


def test_a_known_users_new_ratings_join_the_old_and_leave_no_trace(clubs, clubs_model):
    before = clubs_model.recommend("0-u0")
    rated = {f"1-{item}": 5 for item in range(15)}
    after = clubs_model.recommend("0-u0", 100, rated=rated)
    assert not {*rated, *clubs.filter(user="0-u0")["item"]} & set(after["item"])
    assert after["item"].head(5).str.starts_with("1-").all()
    assert_frame_equal(clubs_model.recommend("0-u0"), before)


def test_a_changed_mind_replaces_the_old_ratings(clubs, clubs_model):
    regretted = dict.fromkeys(clubs.filter(user="0-u0")["item"], 1)
    assert not clubs_model.recommend("0-u0", rated=regretted)["item"].str.starts_with("0-").any()


def test_a_model_that_cannot_fold_in_names_one_that_can(clubs):
    with pytest.raises(starcast.InputError, match="Fit 'auto' or 'bayes'"):
        starcast.fit(clubs, "means").recommend(rated={"0-0": 5})
