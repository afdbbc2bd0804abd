"""Each of the other kernels against a few lines of NumPy or the library that it stands in for."""

import lightgbm
import numpy as np
from scipy.sparse import random_array
from scipy.stats import norm

from starcast.data.shards import Shard
from starcast.kernels.habits import weigh_history
from starcast.kernels.lanes import table
from starcast.kernels.levels import level_chances
from starcast.kernels.products import pair_products, sparse_product
from starcast.kernels.standard import MISSING, standardized
from starcast.models.auto import boosting


def filled(rng, rows, columns):
    return table(rows, columns) + rng.standard_normal((rows, columns), "f")


def test_grouping_is_a_stable_sort():
    rng = np.random.default_rng(0)
    own, other, time = rng.integers(3, 9, 200), rng.integers(50, size=200), rng.random(200)
    shard, order = Shard.of(own, other, other / 2, time, 8, first=2), np.argsort(own, kind="stable")
    for found, given in zip((shard.own, shard.other, shard.time), (own, other, time), strict=True):
        np.testing.assert_array_equal(found, given[order])
    np.testing.assert_array_equal(shard.rating, shard.other / 2)


def test_products():
    rng = np.random.default_rng(0)
    left, right = filled(rng, 5, 16), filled(rng, 9, 16)
    found = pair_products(left, np.array([0, 4, 5, 2]), right, np.array([8, 1, 1, 9]))
    np.testing.assert_allclose(found, [left[0] @ right[8], left[4] @ right[1], 0, 0], atol=1e-5)
    matrix = random_array((20, 9), density=0.3, format="csr", dtype=np.float32, rng=rng)
    parts = matrix.indptr.astype(np.int64), matrix.indices, right
    np.testing.assert_allclose(sparse_product(*parts, matrix.data), matrix @ right, atol=1e-5)
    np.testing.assert_allclose(sparse_product(*parts), (matrix > 0) @ right, atol=1e-5)


def test_level_chances_are_those_of_a_normal():
    cuts = np.array([-1e4, -1, 0.5, 1e4], "f")
    means, deviations = np.array([-30, -0.3, 0, 2]), np.array([1, 0.2, 1, 3])
    exact = np.diff(norm.cdf(cuts, means[:, None], deviations[:, None]))
    found = level_chances(means, deviations, cuts)
    np.testing.assert_allclose(found, exact, atol=2e-4)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert found.min() > 0


def test_standard_units():
    inputs = np.array([[3, MISSING], [1e9, -1]], "f")
    found = standardized(inputs, np.array([1, 5], "f"), np.array([0.5, 0.5], "f"))
    np.testing.assert_array_equal(found, [[1, 0], [4, -3]])


def test_stored_trees_predict_as_lightgbm_does(monkeypatch):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((1001, 5), "f")
    inputs[rng.random(inputs.shape) < 0.2] = MISSING
    targets = 3 * (inputs[:, 0] > 0) * (inputs[:, 1] > 0.5) + (inputs[:, 2] == MISSING)
    fitted, train = [], lightgbm.train
    monkeypatch.setattr(
        lightgbm, "train", lambda *a, **k: fitted.append(train(*a, **k)) or fitted[0]
    )
    trees = boosting.Booster(inputs, 1, 0).trees(targets, 0.3, 20)
    expected = targets.std() * fitted[0].predict(inputs)
    np.testing.assert_allclose(boosting.predict(trees, inputs), expected, atol=1e-5)


def test_history_is_weighed_by_likeness():
    keys = np.array([[1, 0b011], [1, 0b110], [0, 0b1000]], np.uint64)
    points = table(3, 16)
    points[:, :2], points[:, 8] = [[1, 0], [0.6, 0.8], [-1, 0]], [0, 2, np.nan]
    past = np.array([1, 2], np.int32), np.array([5, 1], "f"), np.array([10 - 1 / 24, np.nan])
    sums = table(1, 16)
    weigh_history(
        np.array([0]), np.array([2]), np.array([0], np.int32), np.array([10.0]), keys[:1],
        points[:1], np.array([3], "f"), *past, keys, points, np.array([0, 0.5, 0], "f"),
        sums,
    )  # fmt: skip
    likeness = np.array([0, 1, 1 / 9, 0.6**4, 1 / 5, 1 / 61, 1 / 2, 720 / 721])
    np.testing.assert_allclose(sums[0], [*likeness, *(1.5 * likeness)], atol=1e-6)
