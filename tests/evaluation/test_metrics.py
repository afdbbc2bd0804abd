import numpy as np
import pytest

from starcast.evaluation import metrics
from starcast.evaluation.charts import Axis
from starcast.evaluation.metrics import Breakdown, Groups


def test_a_breakdown_matches_a_case_worked_by_hand():
    groups = Groups.of_counts(np.array([0, 0, 4, 5000, np.nan]))
    found = Breakdown.of(groups, {"m": np.array([3.0, -4, 1, -2, 100])})
    assert (found.labels, found.pairs) == (["0", "3-5", "1001+"], [2, 1, 1])
    assert found.rmse["m"] == pytest.approx([12.5**0.5, 1, 2])
    assert found.mae["m"] == pytest.approx([3.5, 1, 2])


def test_periods_are_named_by_their_first_day_and_skip_undated_pairs():
    groups = Groups.of_days(np.array([0.5, 0.7, 31.2, 31.9, 40, np.nan]), most=2)
    assert list(groups.labels) == ["1970-01-01", "1970-02-01"]
    assert groups.codes.tolist() == [0, 0, 1, 1, 1, -1]


def test_calibration_shows_a_planted_bias():
    predictions = np.linspace(1, 4, 1000)
    predicted, given = metrics.calibration(predictions, predictions + 0.5)
    assert len(predicted) == 10
    assert given - predicted == pytest.approx(np.full(10, 0.5))


@pytest.mark.parametrize("users", [200, 6000])
def test_the_bootstrap_spread_is_that_of_fresh_samples_of_users(users):
    random = np.random.default_rng(0)
    user = np.repeat(np.arange(users), 10)

    def errors():
        return random.normal(size=users)[user] + 0.3 * random.normal(size=len(user))

    fresh = np.std([np.sqrt(np.mean(errors() ** 2)) for _ in range(200)])
    resampled = metrics.resampled_rmse({"m": errors()}, user, seed=0)["m"]
    assert resampled.std() == pytest.approx(fresh, rel=0.25)


def test_pairing_finds_a_gap_far_smaller_than_either_interval():
    error = np.random.default_rng(0).normal(size=500)
    draws = metrics.resampled_rmse({"a": error, "b": 1.001 * error}, np.arange(500), seed=0)
    assert np.ptp(metrics.interval(draws["a"])) > 0.1
    assert metrics.interval(draws["b"] - draws["a"])[0] > 0


@pytest.mark.parametrize("values", [[1.2, 1.3], [3, 3], [0, 1e-5], [-40, 900]])
def test_an_axis_has_a_few_distinct_ticks_inside_it(values):
    places, labels = zip(*Axis.around(values).ticks, strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= 7
    assert 0 <= min(places) < max(places) <= 100
