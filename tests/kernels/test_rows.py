"""The row kernel against dense NumPy, and as a sampler against posteriors that are known."""

import numpy as np
import pytest
from scipy.stats import norm

from starcast.data.shards import Shard
from starcast.kernels.lanes import table
from starcast.kernels.regression import Elements, Features, Weights, regress
from starcast.kernels.rows import Given, Own, Rows, design_table, solve


def tables(values, size):
    values = np.asarray(values)
    found = table(len(values), size + 2)
    found[:, :size] = values.reshape(len(values), -1)
    return found


def rows_of(own, other, target, size):
    shard = Shard.of(own, other, target, np.full(len(own), np.nan), size)
    return Rows(0, shard.starts, shard.other, shard.rating)


class Problem:
    """One entity's regression, `copies` times over."""

    def __init__(self, size, ratings, copies=1):
        rng = np.random.default_rng(size + ratings)
        self.x, self.offset = rng.normal(size=(ratings, size)), rng.normal(size=ratings)
        self.weight, self.y = rng.uniform(0.5, 2, ratings), rng.normal(size=ratings)
        self.prior, self.precision = rng.normal(size=size), rng.uniform(1, 5, size)
        self.design = design_table(ratings, size)
        self.design[:, : size + 2] = np.column_stack([self.x, self.offset, self.weight**0.5 / 2])
        own = (rng.normal(size=size), self.prior, self.precision)
        own = (tables(np.tile(row, (copies, 1)), size) for row in own)
        self.own = Own(*own, np.full(copies, 2, np.float32))
        entity, other = np.divmod(np.arange(copies * ratings), max(ratings, 1))
        self.rows = rows_of(entity, other, self.y[other], copies)
        self.gram = self.x.T * self.weight @ self.x
        self.covariance = np.linalg.inv(self.gram + np.diag(self.precision))
        pull = self.x.T @ (self.weight * (self.y - self.offset)) + self.precision * self.prior
        self.mean = self.covariance @ pull


@pytest.mark.parametrize("size", [1, 6, 7, 14, 33])
@pytest.mark.parametrize("ratings", [0, 1, 20, 250])
def test_without_noise_it_is_ridge_regression(size, ratings):
    case = Problem(size, ratings)
    solved = solve(case.rows, Given(size, case.design), case.own)
    np.testing.assert_allclose(solved.means[0, :size], case.mean, atol=2e-4)
    assert not solved.means[0, size:].any()


@pytest.mark.parametrize("size", [2, 11])
def test_the_evidence_is_taken_at_the_draw(size):
    case = Problem(size, 30)
    solved = solve(case.rows, Given(size, case.design, seed=5), case.own)
    residuals = case.y - case.offset - case.x @ solved.draws[0, :size]
    np.testing.assert_allclose(solved.precisions[0, :size], np.diag(case.gram), rtol=1e-4)
    np.testing.assert_allclose(solved.pulls[0, :size], case.weight * residuals @ case.x, atol=1e-3)
    assert solved.squares[0] == pytest.approx(case.weight @ residuals**2, rel=1e-3)


def test_draws_have_the_posterior_mean_and_covariance():
    case = Problem(3, 4, copies=40_000)
    draws = solve(case.rows, Given(3, case.design, seed=1), case.own).draws[:, :3]
    np.testing.assert_allclose(draws.mean(axis=0), case.mean, atol=0.01)
    np.testing.assert_allclose(np.cov(draws.T), case.covariance, atol=0.006)


def test_levels_give_the_ordered_probit_posterior():
    cuts, levels, copies = np.array([-1e4, -1, 0.2, 0.9, 1e4], "f"), np.array([3, 3, 1]), 20_000
    grid = np.linspace(-6, 6, 2001)
    chances = norm.cdf(cuts[levels + 1, None] - grid) - norm.cdf(cuts[levels, None] - grid)
    density = norm.pdf(grid) * chances.prod(axis=0)
    mean = np.average(grid, weights=density)

    design = design_table(3, 1)
    design[:, 0] = 1
    entity, other = np.divmod(np.arange(3 * copies), 3)
    rows, zeros = rows_of(entity, other, levels[other], copies), table(copies, 3)
    own = Own(zeros, zeros, zeros + 1, np.ones(copies, "f"))
    for seed in range(15):
        own = own._replace(vectors=solve(rows, Given(1, design, cuts, seed=seed), own).draws)
    assert own.vectors[:, 0].mean() == pytest.approx(mean, abs=0.015)
    variance = np.average((grid - mean) ** 2, weights=density)
    assert own.vectors[:, 0].var() == pytest.approx(variance, rel=0.04)


@pytest.mark.parametrize("crowding", [0, 2])
def test_the_hierarchy_has_its_exact_posterior(crowding):
    """Effects around a regression: v = F w + e, with unit-noise ratings of each v."""
    rng = np.random.default_rng(0)
    features = np.array([[1, 0], [1, 1], [1, 0.5], [0, 1], [1, 1]], "f")
    entity = np.array([0, 1, 1, 1, 2, 3, 3])  # The last entity has no rating.
    ratings, own_variance, weight_variance = rng.normal(1, 1, 7), 0.3, 0.8
    prior = weight_variance * features @ features.T + own_variance * np.eye(5)
    counts = np.bincount(entity, minlength=5)
    covariance = np.linalg.inv(np.linalg.inv(prior) + np.diag(counts))
    mean = covariance @ np.bincount(entity, ratings, 5)

    column, row = np.nonzero(features.T)
    starts = np.searchsorted(column, np.arange(3))
    sparse = Features(starts, row.astype(np.int32), features[row, column], np.zeros(2, np.int32))
    one = table(1, 3) + 1
    weights = Weights(table(2, 3), table(2, 3), one * weight_variance, 0 * one, 0 * one)
    design = design_table(7, 1)
    design[:, 0] = 1
    rows, priors, draws = rows_of(entity, np.arange(7), ratings, 5), table(5, 3), []
    own = Own(table(5, 3), priors, priors + 1 / own_variance, np.ones(5, "f"))
    for seed in range(6000):
        solved = solve(rows, Given(1, design, seed=seed), own)
        elements = Elements(
            solved.draws, solved.means, priors, solved.precisions, solved.pulls,
            (counts > 0).astype("f"), np.zeros(5, np.intp), one * own_variance, 0 * one, 0 * one,
            one[0] * crowding, 1,
        )  # fmt: skip
        regress(0, sparse, weights, elements, 8 * seed + 10**6)
        draws.append(solved.draws[:, 0])
    np.testing.assert_allclose(np.mean(draws, axis=0), mean, atol=0.05)
    np.testing.assert_allclose(np.cov(np.transpose(draws)), covariance, atol=0.05)
    np.testing.assert_allclose(priors[:, 0], features @ weights.draws[:, 0], atol=1e-2)
