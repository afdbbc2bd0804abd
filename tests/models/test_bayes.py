"""`bayes` and `als` on planted data."""

import numpy as np
import polars as pl
import pytest

import starcast

USERS, ITEMS = 300, 200


def frame(user, item, rating, **more):
    return pl.DataFrame({"user": user, "item": item + 1000, "rating": rating} | more)


def some_pairs(rng, count):
    return np.divmod(rng.choice(USERS * ITEMS, count, replace=False), ITEMS)


def error(fitted, pairs):
    missed = fitted.predict(pairs.drop("rating"))["prediction"] - pairs["rating"]
    return (missed**2).mean() ** 0.5


def test_it_matches_the_exact_posterior_of_additive_effects():
    rng = np.random.default_rng(0)
    user, item = some_pairs(rng, 3500)
    design = np.hstack([np.eye(USERS)[user], np.eye(ITEMS)[item]])
    prior = np.repeat([0.4, 0.6], [USERS, ITEMS]) ** 2
    rating = 3 + design @ rng.normal(0, prior**0.5) + rng.normal(0, 0.7, len(user))
    seen, asked = design[:3000], design[3000:]
    covariance = np.linalg.inv(seen.T @ seen / 0.49 + np.diag(1 / prior))
    exact = 3 + asked @ covariance @ seen.T @ (rating[:3000] - 3) / 0.49
    deviations = np.sqrt(0.49 + np.einsum("pk,kl,pl->p", asked, covariance, asked))

    ratings = frame(user, item, rating)
    fitted = starcast.fit(ratings.head(3000), starcast.Bayes(rank=0, effort=3), scale=(-5, 11))
    found = fitted.predict(ratings.tail(500).drop("rating"), probabilities=True)
    assert np.std(found["prediction"].to_numpy() - exact) < 0.06  # The effects spread by 0.7.
    width = (found["high"] - found["low"]).mean()
    assert width == pytest.approx(2 * 1.645 * deviations.mean(), rel=0.05)


@pytest.fixture(scope="module")
def tastes():
    """Ratings of rank three, and the truth for other pairs."""
    rng = np.random.default_rng(1)
    user, item = some_pairs(rng, 13_000)
    factors = rng.normal(0, 0.7, (USERS, 3))[user] * rng.normal(0, 0.7, (ITEMS, 3))[item]
    truth = frame(user, item, 3 + rng.normal(0, 0.4, ITEMS)[item] + factors.sum(axis=1))
    noisy = truth.head(12_000).with_columns(pl.col("rating") + rng.normal(0, 0.5, 12_000))
    return noisy, truth.tail(1000)


@pytest.mark.parametrize(
    "model", [starcast.Bayes(effort=0.3), starcast.ALS(rank=3, penalty=1, sweeps=12)], ids=str
)
def test_factors_are_recovered(tastes, model):
    ratings, truth = tastes
    assert error(starcast.fit(ratings, model), truth) < 0.3
    assert error(starcast.fit(ratings, "means"), truth) > 0.75


def test_the_posterior_does_not_grow_with_the_draws(tastes, tmp_path):
    sizes = []
    for effort in (0.1, 0.5):
        starcast.fit(tastes[0], starcast.Bayes(effort=effort)).save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 1.02 * sizes[0]


def test_unevenly_used_levels_get_their_chances():
    rng = np.random.default_rng(2)
    user, item = some_pairs(rng, 9000)
    latent = rng.normal(0, 0.8, ITEMS)[item] + rng.normal(size=9000)
    # Nobody gives two stars, and few give three.
    ratings = frame(user, item, np.array([1, 3, 4, 5])[np.searchsorted([-1, -0.8, 0.3], latent)])
    fitted = starcast.fit(ratings.head(7000), starcast.Bayes(effort=0.3))
    found = fitted.predict(ratings.tail(2000).drop("rating"), probabilities=True)
    for star in range(1, 6):
        share = (ratings["rating"] == star).mean()
        assert found[f"p_{star}"].mean() == pytest.approx(share, abs=0.015)


def test_a_users_mood_and_the_drift_are_found():
    rng = np.random.default_rng(3)
    user, item = some_pairs(rng, 9000)
    session = rng.integers(4, size=9000)
    day = rng.integers(1000, size=(USERS, 4))[user, session]
    truth = 3 + day / 1000 + rng.normal(0, 0.6, (USERS, 4))[user, session]
    ratings = frame(user, item, truth, time=pl.Series(15_000 + day).cast(pl.Int32).cast(pl.Date))
    train = ratings.head(8000).with_columns(pl.col("rating") + rng.normal(0, 0.5, 8000))
    timed, timeless = (
        error(starcast.fit(train, starcast.Bayes(0.3, time_effects=on)), ratings.tail(1000))
        for on in (True, False)
    )
    assert timed < 0.25 < 0.45 < timeless


def test_who_rated_what_tells_of_a_users_generosity():
    """Fans of the first hundred items give a star more, and their ratings are very noisy."""
    rng = np.random.default_rng(4)
    user = np.repeat(np.arange(2000), 4)
    item = rng.integers(10, size=8000) + 10 * (user % 2)
    ratings = frame(user, item, 3 + user % 2 + rng.normal(0, 2, 8000))
    common = frame(np.arange(2000), np.full(2000, 20), 3.0 + np.arange(2000) % 2)
    noisy = common.head(1500).with_columns(pl.col("rating") + rng.normal(0, 2, 1500))
    seeing, blind = (
        error(
            starcast.fit(pl.concat([ratings, noisy]), starcast.Bayes(1, 0, seen)), common.tail(500)
        )
        for seen in (8, 0)
    )
    assert seeing < 0.3 < 0.4 < blind


def test_the_citys_planted_effects_are_recovered(city_tables, city):
    fitted, planted = starcast.fit(city, "bayes"), city_tables.truth
    for side, truth, least in (("users", planted.people, 0.55), ("items", planted.places, 0.8)):
        number = getattr(fitted.encoder, side).ids.values.str.slice(1).cast(int).to_numpy() - 1
        found = fitted.state[side]["vectors"][:, 0]
        assert np.corrcoef(found, truth.effect[number])[0, 1] > least


def test_the_unit_of_continuous_ratings_does_not_matter():
    rng = np.random.default_rng(0)
    user, item = np.divmod(np.arange(2000), 40)
    pairs = pl.DataFrame({"user": user, "item": item + 100})
    rating = 3 + np.sin(item) + rng.random(2000)
    whole, millionths = (
        starcast.fit(pairs.with_columns(rating=rating * unit), "bayes").predict(pairs)["prediction"]
        for unit in (1, 1e-6)
    )
    assert millionths.to_numpy() * 1e6 == pytest.approx(whole.to_numpy(), abs=0.05)
