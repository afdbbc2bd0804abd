from itertools import product

import numpy as np
import polars as pl
import pytest
from small import dataset, predict

import starcast
from starcast import KNN, Means
from starcast.models.base import MissingColumn

USERS, ITEMS = 30, 22


def grid(seed, density):
    """Continuous ratings, so that no two neighbours tie; NaN where there is none."""
    rng = np.random.default_rng(seed)
    stars = rng.uniform(1, 5, (USERS, ITEMS))
    rated = rng.random(stars.shape) < density
    rated[np.arange(USERS), np.arange(USERS) % ITEMS] = True
    return np.where(rated, stars, np.nan)


def fit_grid(stars, model):
    user, item = np.nonzero(~np.isnan(stars))
    ratings = pl.DataFrame({"user": user, "item": item, "rating": stars[user, item]})
    fitted = starcast.fit(starcast.Dataset(ratings, scale=(-20, 20)), model)
    everything = fitted.predict(list(product(range(USERS), range(ITEMS))))
    return everything["prediction"].to_numpy().reshape(stars.shape)


def similarity(model, a, b, a_residual, b_residual):
    both, either = ~np.isnan(a + b), ~(np.isnan(a) & np.isnan(b))
    if model.similarity == "equal":
        return 1
    if model.similarity == "imputed":
        a, b = (np.nan_to_num(row, nan=np.nanmean(row)) for row in (a, b))
        return 1 / (1 + np.sqrt(np.mean((a - b)[either] ** 2)))
    if both.sum() < (2 if model.similarity == "pearson" else 1):
        return 0
    if model.similarity == "pearson":
        x, y, n = a_residual[both], b_residual[both], both.sum() - 1
        return max(x @ y / np.sqrt((x @ x) * (y @ y)), 0) * n / (n + model.shrinkage)
    closeness = 1 / (1 + np.sqrt(np.mean((a - b)[both] ** 2)))
    return closeness * (both.sum() / either.sum() if model.similarity == "jaccard" else 1)


def dense(model, stars, baseline):
    """The definition, with rows as the things compared."""
    residual, expected = stars - baseline, baseline.copy()
    size = range(len(stars))
    alike = np.array(
        [[similarity(model, *stars[[a, b]], *residual[[a, b]]) for b in size] for a in size], float
    )
    np.fill_diagonal(alike, 0)
    for row, column in np.ndindex(stars.shape):
        weights = np.where(np.isnan(stars[:, column]), 0, alike[row])
        best = np.argsort(-weights)[: model.neighbours or None]
        total = np.nansum(weights[best] * residual[best, column])
        expected[row, column] += total / (weights[best].sum() + model.damping)
    return expected


@pytest.mark.parametrize("among", ["users", "items"])
@pytest.mark.parametrize("density", [0.05, 0.5])
@pytest.mark.parametrize(
    ("kind", "neighbours"),
    [("pearson", 3), ("euclidean", 2), ("jaccard", 0), ("imputed", 4), ("equal", 0)],
)
def test_it_matches_the_dense_definition(among, density, kind, neighbours):
    model = KNN(among=among, similarity=kind, neighbours=neighbours, shrinkage=5, damping=0.1)
    stars = grid(1, density)
    baseline = fit_grid(stars, Means())
    if among == "users":
        expected = dense(model, stars, baseline)
    else:
        expected = dense(model, stars.T, baseline.T).T
    np.testing.assert_allclose(fit_grid(stars, model), expected, atol=2e-3)


def test_it_finds_planted_tastes_and_work_is_split_without_effect():
    rng = np.random.default_rng(0)
    user, item = np.indices((200, 60)).reshape(2, -1)
    stars = np.where(user % 2 == item % 2, 4.5, 1.5) + rng.uniform(-0.5, 0.5, len(user))
    ratings = pl.DataFrame({"user": user, "item": item, "rating": stars})
    hidden = rng.random(len(user)) < 0.6
    fitted = starcast.fit(ratings.filter(~hidden), "knn", threads=2)
    pairs = ratings.filter(hidden).select("user", "item")
    predicted = fitted.predict(pairs)["prediction"]
    assert np.sqrt(np.mean((predicted.to_numpy() - stars[hidden]) ** 2)) < 0.45
    assert fitted.predict(pairs.head(100))["prediction"].equals(predicted.head(100))


@pytest.mark.parametrize(("candidates", "expected"), [(0, 3), (3, 3), (2, 3.5), (1, 5)])
@pytest.mark.parametrize("among", ["users", "items"])
def test_in_a_crowd_only_the_most_active_are_candidates(among, candidates, expected):
    rows = ["a x 2", "b x 2", "b y 3", "c x 5", "c y 3", "c z 3"]
    pair = "new x"
    if among == "items":
        rows, pair = ["{1} {0} {2}".format(*row.split()) for row in rows], "x new"
    model = KNN(among, "equal", damping=0, residuals=False, candidates=candidates)
    assert predict(starcast.fit(dataset(", ".join(rows)), model), pair) == pytest.approx([expected])


def test_the_baseline_may_be_named():
    assert KNN(baseline="als").baseline == starcast.ALS()
    with pytest.raises(starcast.InputError, match="models or their names"):
        KNN(baseline=3)


def test_newcomers_get_the_baseline(city):
    pairs = "who b1, u1 what, who what"
    assert predict(starcast.fit(city, "knn"), pairs) == predict(starcast.fit(city, "means"), pairs)


def test_a_described_newcomer_leans_to_neighbours_like_them():
    users = {"user": ["a", "b", "c", "d"], "plan": ["free", "paid", "free", "paid"]}
    model = KNN("users", "equal", damping=0, residuals=False, same="plan", same_weight=3)
    fitted = starcast.fit(dataset("a x 1, b x 5, c y 3, d y 3", users), model)
    new = {"user": ["n"], "plan": ["paid"]}
    assert predict(fitted, "n x, who x", users=new) == pytest.approx([4, 3])


@pytest.mark.parametrize("settings", [{"same": "brand"}, {"weigh_by": "brand"}])
def test_a_missing_column_is_named(settings):
    with pytest.raises(MissingColumn, match=r"brand.*table of items"):
        starcast.fit(dataset("a x 1, b x 5"), KNN(**settings))
