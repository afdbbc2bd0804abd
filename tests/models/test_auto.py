"""The correction is kept where it helps, and only there."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import starcast
from starcast.engines import Engine
from starcast.kernels.standard import MISSING
from starcast.models.auto import correction
from starcast.models.auto.replays import Replay

COUNT = 24_000


def ratings_of(effect, dated=True):
    """`effect` gives each rating's expected stars from its item's number and its day."""
    rng = np.random.default_rng(0)
    user, item = np.divmod(rng.choice(3000 * 300, COUNT, replace=False), 300)
    day = np.sort(rng.integers(1000, size=COUNT))
    stars = np.round(effect(item, day) + rng.normal(0, 0.7, COUNT)).clip(1, 5)
    time = pl.Series(15_000 + day).cast(pl.Int32).cast(pl.Date)
    ratings = pl.DataFrame({"user": user, "item": item + 5000, "rating": stars, "time": time})
    return ratings if dated else ratings.drop("time")


def errors(train, test):
    for model in ("auto", "bayes"):
        found = starcast.fit(train, model).predict(test.drop("rating"))
        yield ((found["prediction"] - test["rating"]) ** 2).mean() ** 0.5


@pytest.mark.parametrize("dates_given", [True, False])
def test_it_follows_items_that_rise_and_fall(dates_given):
    ratings = ratings_of(lambda item, day: 3 + np.sin(item + day / 250))
    test = ratings.tail(2000) if dates_given else ratings.tail(2000).drop("time")
    auto, bayes = errors(ratings.head(-2000), test)
    assert auto < 0.85 * bayes


def test_it_also_learns_for_pairs_within_the_period():
    """Forward replays alone would teach it to trust the latest ratings."""
    ratings = ratings_of(lambda item, day: 3 + np.sin(item + day / 250))
    ratings = ratings.sample(fraction=1, shuffle=True, seed=0)
    auto, bayes = errors(ratings.head(-2000), ratings.tail(2000))
    assert auto < 1.01 * bayes


@pytest.mark.parametrize("dated", [True, False])
def test_it_does_no_harm_where_bayes_is_the_truth(dated):
    ratings = ratings_of(lambda item, day: 3 + np.sin(item) / 2, dated)
    auto, bayes = errors(ratings.head(8000), ratings.tail(-8000))
    assert auto < 1.003 * bayes


@pytest.mark.parametrize(("signal", "helps"), [(0, None), (1, [0, 1])])
def test_it_is_kept_only_for_the_kind_of_pair_that_it_helps(signal, helps):
    rng, replays = np.random.default_rng(0), []
    for ahead in (False, True, True):
        inputs = rng.standard_normal((3000, 8), "f")
        inputs[:, 0] = ahead
        misses = rng.normal(size=3000) + signal * ahead * inputs[:, 6]
        replays.append(Replay([inputs], misses, np.arange(3000), np.full(3000, ahead)))
    learned = correction.train(replays, 0.1, Engine(), 0)
    assert (learned and learned["helps"].tolist()) == (helps and pytest.approx(helps, abs=0.05))


def test_a_correction_that_barely_validates_is_applied_in_part():
    noise = np.resize([-1.0, 1.0], (1, 400))  # A standard error of 0.05.
    shares = [correction._judged(noise + gain, np.ones(400))[1][1] for gain in (0.07, 0.12, 1)]
    assert shares == pytest.approx([0, 0.5, 1], abs=0.05)


@pytest.mark.parametrize("stray", [date(2099, 1, 1), date(1970, 1, 2)])
@pytest.mark.parametrize("in_update", [False, True])
def test_a_stray_date_does_not_move_the_present(stray, in_update):
    ratings = ratings_of(lambda item, day: 3 + np.sin(item + day / 250))
    train, test = ratings.head(12_000), ratings.slice(12_000, 1000)
    slip = train.head(1).with_columns(item=pl.col("item") + 1, time=stray)
    fitted = starcast.fit(train).update(slip) if in_update else starcast.fit(train.vstack(slip))
    errors = [
        ((model.predict(test.drop("rating"))["prediction"] - test["rating"]) ** 2).mean()
        for model in (fitted, starcast.fit(train))
    ]
    assert errors[0] < 1.04 * errors[1]


def test_a_bare_id_is_taken_as_average_where_all_others_are_described():
    ratings = ratings_of(lambda item, day: 3 + np.sin(item + day / 250)).head(8000)
    users = ratings.group_by("user").agg(
        published_count=50 + pl.len(), plan=pl.col("user").first() % 20 > 0
    )
    items = pl.DataFrame({"item": np.arange(5000, 5300), "licensed": np.arange(300) % 30 > 0})
    fitted = starcast.fit(ratings, users=users, items=items)
    bare = fitted.predict([("someone", "something")])["prediction"][0]
    assert bare == pytest.approx(ratings["rating"].mean(), abs=0.1)


def test_it_leaves_alone_a_pair_that_lacks_what_every_replay_had():
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((4000, 8), "f")
    inputs[::3, 5] = MISSING
    replay = Replay([inputs], inputs[:, 6] + 1.0, np.arange(4000), np.zeros(4000, bool))
    asked = np.zeros((2, 8), np.float32)
    asked[0, 5] = asked[1, 7] = MISSING
    steps = correction.predict(correction.train([replay], 0.1, Engine(), 0), asked)
    assert steps == pytest.approx([1, 0], abs=0.2)
