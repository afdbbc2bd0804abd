"""What every registered model promises."""

import numpy as np
import polars as pl
import pytest

import starcast
from starcast.data.dataset import PairTable
from starcast.data.pairs import SEGMENTS
from starcast.models import MODULES
from starcast.models.base import MissingColumn

NEEDS = {
    "carrillo-category-means": "categories",
    "carrillo-clusters": "categories",
    "carrillo-gender": "gender",
    "carrillo-votes": "votes_",
}
# One rating, or one neighbour's, is a poor guess: these need not beat the overall mean.
NOISY = {"carrillo-nearest", "carrillo-votes", "carrillo-clusters"}

pytestmark = pytest.mark.parametrize("name", MODULES, scope="module")


@pytest.fixture(scope="module")
def fitted(name, city):
    return starcast.fit(city, name, threads=1)


@pytest.fixture(scope="module")
def table(city_tables):
    return city_tables.pairs()


def scores(fitted, pairs, **tables):
    return fitted.predict(pairs, **tables)["prediction"].to_numpy()


def assert_sound(fitted, pairs, low=1, high=5):
    """Checked before the clipping too, which would hide an infinity."""
    encoded = fitted.encode(pairs)
    assert np.isfinite(fitted.model.predict(fitted.state, encoded, fitted.engine)).all()
    predicted = scores(fitted, pairs)
    assert predicted.shape == (len(pairs.pairs),)
    assert ((low <= predicted) & (predicted <= high)).all()


def with_strangers(ratings):
    user, item = ratings["user"][0], ratings["item"][0]
    strangers = pl.DataFrame({"user": ["who", user, "who"], "item": [item, "what", "what"]})
    return PairTable(pl.concat([ratings.select("user", "item").head(50), strangers]))


def test_every_pair_gets_a_number_on_the_scale_in_order(fitted, table):
    assert_sound(fitted, table)
    result = fitted.predict(table)
    assert result.select("user", "item").equals(table.pairs.select("user", "item"))
    assert set(result["segment"]) == set(SEGMENTS)


def test_it_is_not_far_worse_than_the_overall_mean(name, fitted, table, city_tables):
    answers = city_tables.answers["rating"].to_numpy()
    error = np.sqrt(np.mean((scores(fitted, table) - answers) ** 2))
    assert error < (1.4 if name in NOISY else 1.15) * answers.std()


def test_a_pair_does_not_depend_on_its_batch(fitted, table):
    together = scores(fitted, table)
    shuffled = np.random.default_rng(0).permutation(len(together))
    _, one_of_each = np.unique(fitted.encode(table).segments, return_index=True)
    for rows in [shuffled, shuffled[:40].repeat(2), *one_of_each[:, None]]:
        pairs = table.pairs[rows]
        users = table.users.join(pairs, "user", "semi")
        items = table.items.join(pairs, "item", "semi")
        apart = scores(fitted, pairs, users=users, items=items)
        np.testing.assert_allclose(apart, together[rows], atol=1e-5)


def test_threads_change_nothing(name, fitted, city, table):
    on_two = starcast.fit(city, name, threads=2)
    np.testing.assert_array_equal(scores(on_two, table), scores(fitted, table))


def test_ids_never_seen_need_no_description(fitted, city):
    assert_sound(fitted, with_strangers(city.ratings))


def test_a_saved_model_predicts_the_same(fitted, table, tmp_path):
    fitted.save(tmp_path / "model.starcast")
    loaded = starcast.load(tmp_path / "model.starcast")
    assert loaded.model == fitted.model
    np.testing.assert_array_equal(scores(loaded, table), scores(fitted, table))


def test_twenty_ratings_are_enough(name, city, table):
    few = city.ratings.sample(20, seed=0)
    fitted = starcast.fit(starcast.Dataset(few, city.users, city.items, scale=(1, 5)), name)
    assert_sound(fitted, with_strangers(few))
    assert_sound(fitted, table)


def test_it_fits_without_times(name, city, table):
    data = starcast.Dataset(city.ratings.drop("time").head(1500), city.users, city.items)
    assert_sound(starcast.fit(data, name), table)


def test_without_attributes_it_fits_or_names_the_column(name, city):
    ratings = city.ratings.head(1500).with_columns(pl.col("rating") * 20.5 - 30)
    if name in NEEDS:
        with pytest.raises(MissingColumn, match=NEEDS[name]):
            starcast.fit(ratings, name)
    else:
        assert_sound(starcast.fit(ratings, name), with_strangers(ratings), -9.5, 72.5)


def test_ratings_that_are_all_alike_are_predicted_so(name, city):
    ratings = city.ratings.head(300).with_columns(rating=4.0)
    users, items = (table.drop("published_mean") for table in (city.users, city.items))
    fitted = starcast.fit(starcast.Dataset(ratings, users, items, scale=(1, 5)), name)
    np.testing.assert_allclose(scores(fitted, with_strangers(ratings)), 4, atol=0.15)
