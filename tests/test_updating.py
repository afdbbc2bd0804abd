"""New ratings, users and items without a refit."""

import numpy as np
import polars as pl
import pytest

import starcast
from starcast.generator import invent


def test_it_recovers_most_of_a_refits_gain():
    town = invent(30_000, seed=2)
    ratings = town.ratings.sort("time")
    old, new, later = ratings[:21_000], ratings[21_000:26_000], ratings[26_000:]

    def error(fitted):
        missed = fitted.predict(later.drop("rating"))["prediction"] - later["rating"]
        return (missed**2).mean() ** 0.5

    stale, refitted = starcast.fit(old), starcast.fit(pl.concat([old, new]))
    assert error(stale) - error(stale.update(new)) > 0.8 * (error(stale) - error(refitted)) > 0.005


def test_the_same_ratings_twice_change_nothing(city_model, city_tables, tmp_path):
    data = starcast.Dataset(city_tables.answers, city_tables.new_users, city_tables.new_items)
    before = city_model.predict(city_tables.pairs())
    city_model.update(data).save(tmp_path / "once")
    once = starcast.load(tmp_path / "once")
    assert once.update(data) is once
    after = once.predict(city_tables.pairs())
    assert set(after["segment"]) == {"known"}
    assert city_model.predict(city_tables.pairs()).equals(before)


@pytest.mark.parametrize("stars", [1, 5])
def test_an_item_moves_with_its_new_ratings(city_model, city, stars):
    users = city.ratings["user"].unique().sort()
    pairs = pl.DataFrame({"user": users.tail(100), "item": "b1"})
    updated = city_model.update(
        pl.DataFrame({"user": users.head(30), "item": "b1", "rating": stars})
    )
    moved = updated.predict(pairs)["prediction"] - city_model.predict(pairs)["prediction"]
    assert np.sign(stars - 3) * moved.mean() > 0.3


def test_it_says_when_a_refit_is_due(city, caplog):
    fitted = starcast.fit(city.ratings.head(900)).update(city.ratings[900:1000])
    assert "refit" not in caplog.text
    fitted.update(city.ratings[1000:1300])
    assert "A refit is due" in caplog.text


def test_ratings_off_the_scale_are_refused(city_model):
    with pytest.raises(starcast.InputError, match="scale is 1 to 5"):
        city_model.update(pl.DataFrame({"user": ["u1"], "item": ["b1"], "rating": [9]}))


def test_other_items_keep_their_predictions(city):
    fitted, pairs = starcast.fit(city, "bayes"), city.ratings.select("user", "item").head(300)
    updated = fitted.update(pl.DataFrame({"user": ["nobody"], "item": ["nothing"], "rating": [1]}))
    assert updated.predict(pairs).equals(fitted.predict(pairs))
    assert updated.explain("u1", "b1").parts[2] == fitted.explain("u1", "b1").parts[2]


def test_a_new_category_can_be_filtered_by(city_model):
    ratings = pl.DataFrame({"user": ["u2"], "item": ["rink"], "rating": [5]})
    items = pl.DataFrame({"item": ["rink"], "categories": [["Curling", "Active Life"]]})
    updated = city_model.update(starcast.Dataset(ratings, items=items))
    assert updated.recommend("u1", category="Curling")["item"].to_list() == ["rink"]
