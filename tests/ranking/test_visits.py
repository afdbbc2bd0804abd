"""What the visit model learns, on data where the truth is planted."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import starcast
from starcast.fitting import one_blas_thread
from starcast.generator import invent
from starcast.ranking.histories import ratings_of
from starcast.ranking.shelf import TERMS
from starcast.ranking.stock import catalogue_of, shelf_of
from starcast.ranking.weighing import _conditional_logit


def dated(user, item, rating, day):
    return pl.DataFrame(
        {
            "user": [f"u{number}" for number in user],
            "item": [f"i{number}" for number in item],
            "rating": rating,
            "time": [datetime(2020, 1, 1) + timedelta(float(days)) for days in day],
        }
    )


def numbers(ids):
    return ids.str.slice(1).cast(int).to_numpy()


def test_lists_foresee_visits_better_than_popularity_or_stars():
    city = invent(20_000)
    model = starcast.fit(city.dataset(), "means")
    liked = city.answers.filter(pl.col("rating") >= 4).join(city.ratings, "user", "semi")
    users = liked["user"].unique()

    def hits(lists):
        return len(liked.join(lists, ["user", "item"], "semi"))

    popular = users.to_frame().join(model.search("", 500).filter("open"), how="cross")
    popular = popular.join(city.ratings, ["user", "item"], "anti").sort(-pl.col("ratings"), "item")
    found = hits(model.recommend(users))
    assert found > 1.5 * hits(popular.group_by("user").head(10))
    assert found > 3 * hits(model.recommend(users, by="stars"))


def test_people_are_offered_what_people_like_them_rate(clubs_model):
    lists = pl.concat(clubs_model.recommend_all())
    assert (lists["user"].str.head(1) == lists["item"].str.head(1)).mean() > 0.98


def test_of_equally_busy_items_the_liked_come_first():
    random = np.random.default_rng(0)
    user, item = random.integers((600, 20), size=(3000, 2)).T
    stars = np.where(item < 10, 2, 4) + random.integers(-1, 2, 3000)
    model = starcast.fit(dated(user, item, stars, random.uniform(0, 365, 3000)), "means")
    assert (numbers(model.recommend()["item"]) >= 10).all()


def test_of_equally_busy_items_those_in_fashion_come_first():
    random = np.random.default_rng(0)
    user, item = random.integers((1000, 100), size=(5000, 2)).T
    day = 10 * item + random.exponential(30, 5000)
    ratings = dated(user, item, random.integers(3, 6, 5000), day).filter(day < 1000)
    assert (numbers(starcast.fit(ratings, "means").recommend(n=5)["item"]) >= 90).all()


def test_nearness_counts_as_much_as_the_data_shows():
    random = np.random.default_rng(0)
    town = np.arange(600) % 6  # Too few ratings an item to tell its town from its visitors.
    table = pl.DataFrame(
        {
            "item": [f"i{number}" for number in range(600)],
            "latitude": 40 + 0.2 * town + random.normal(0, 0.005, 600),
            "longitude": random.normal(5, 0.005, 600),
        }
    )
    user, (stars, day) = random.integers(900, size=3000), random.integers(3, [6, 365], (3000, 2)).T

    def share_at_home(item):
        model = starcast.fit(dated(user, item, stars, day), "means", items=table)
        lists = pl.concat(model.recommend_all())
        return np.mean(town[numbers(lists["item"])] == numbers(lists["user"]) % 6)

    assert share_at_home(6 * random.integers(100, size=3000) + user % 6) > 0.95
    assert share_at_home(random.integers(600, size=3000)) < 0.25


def test_the_weights_of_a_planted_choice_are_recovered():
    random = np.random.default_rng(0)
    planted = np.array(list(TERMS.values())) + random.uniform(0, 0.5, len(TERMS))
    terms = random.normal(0, 0.3, (4000, 12, len(TERMS))).astype(np.float32)
    order = np.argsort(-(terms @ planted + random.gumbel(size=(4000, 12))), axis=1)
    chosen_first = np.take_along_axis(terms, order[:, :, None], axis=1)
    with one_blas_thread():
        found = _conditional_logit(chosen_first, np.zeros((4000, 12), "f"), np.ones(4000, "f"))
    assert np.abs(found - planted).mean() < 0.1


@pytest.mark.parametrize("fitted", ["city_model", "clubs_model"])
@pytest.mark.parametrize("include_rated", [False, True])
def test_the_shortlist_is_what_scoring_every_item_gives(request, fitted, include_rated):
    model = request.getfixturevalue(fitted)
    shelf = shelf_of(model, catalogue_of(model))
    own = ratings_of(model.history, np.append(np.arange(200), 10**6))  # The last is a stranger.
    candidates = np.flatnonzero(np.arange(len(shelf)) % 3).astype(np.int32)
    every = np.tile(np.arange(len(shelf), dtype=np.int32), (own.size, 1))
    scores = shelf.terms(own, every) @ np.array(list(shelf.weights.values()))
    if not include_rated:
        scores[own.own, own.other] = -np.inf
    lengths = np.arange(own.size) % 20 + 1
    person, item, found = shelf.shortlist(own, shelf.aisles(candidates), lengths, include_rated)
    np.testing.assert_allclose(found, scores[person, item], atol=1e-3)
    for number, length in enumerate(lengths):
        best = np.sort(scores[number, candidates])[-length:]
        np.testing.assert_allclose(np.sort(found[person == number]), best, atol=1e-3)


def test_an_update_brings_its_users_and_items_into_the_lists(clubs_model):
    members = [f"3-u{member}" for member in range(3, 200, 4)]
    fresh = pl.DataFrame(
        {
            "user": [*members, "new", "new", "new"],
            "item": ["3-new"] * len(members) + ["1-0", "1-1", "1-2"],
            "rating": 5,
        }
    )
    updated = clubs_model.update(fresh)
    assert "3-new" in updated.recommend("3-u399")["item"]
    assert "3-new" not in updated.recommend("3-u3", 200)["item"]
    assert updated.recommend("new")["item"].str.starts_with("1-").all()
    assert "3-new" not in clubs_model.recommend("3-u399", 200)["item"]


def test_a_model_that_only_predicts_learns_visits_once_and_saves_them(
    clubs, tmp_path, caplog, monkeypatch
):
    starcast.fit(clubs, "means").recommend("0-u0")
    assert not caplog.text  # Too quick to be worth a word.
    monkeypatch.setattr("starcast.ranking.stock._ENOUGH_TO_WAIT_FOR", 1)
    model = starcast.fit(clubs, "means")
    first = model.recommend("0-u0")
    model.save(tmp_path / "model")
    assert_frame_equal(starcast.load(tmp_path / "model").recommend("0-u0"), first)
    assert caplog.text.count("who goes where is learned now") == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("users", "items", "stars", "days"),
    [
        (5, 8, np.arange(20) % 5 + 1, 300),
        (1, 30, np.arange(20) % 5 + 1, 300),
        (30, 1, np.arange(20) % 5 + 1, 300),
        (5, 8, np.ones(20), 300),
        (5, 8, np.arange(20) % 2, 0),
        (9, 20, np.arange(40) ** 1.5 * 1e5, 1e-3),
    ],
    ids=["plain", "one user", "one item", "one rating value", "yes or no at once", "continuous"],
)
def test_a_few_ratings_are_enough(users, items, stars, days):
    random = np.random.default_rng(0)
    user, item = random.integers((users, items), size=(len(stars), 2)).T
    ratings = dated(user, item, stars, days * random.random(len(stars)))
    model = starcast.fit(ratings)
    lists = pl.concat(model.recommend_all(100))
    assert len(lists) == len(set(user)) * len(set(item)) - len({*zip(user, item, strict=True)})
    assert lists["prediction"].is_between(stars.min(), stars.max()).all()
    visitor = model.recommend(n=100, rated={ratings["item"][0]: stars[0]})
    assert len(visitor) == len(set(item)) - 1
