"""How sure, why, and a visitor's own ratings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import starcast
from starcast.data.scale import Scale
from starcast.generator import invent
from starcast.uncertainty import level_columns


@pytest.fixture(scope="module")
def town():
    return invent(40_000, seed=1)


@pytest.fixture(scope="module", params=["auto", "bayes"])
def fitted(request, town):
    fitted = starcast.fit(town.dataset(), request.param)
    assert request.param == "bayes" or fitted.state["correction"]
    return fitted


def test_chances_average_to_the_prediction(fitted, town):
    found = fitted.predict(town.pairs(), probabilities=True)
    assert found.columns[4:] == ["p_1", "p_2", "p_3", "p_4", "p_5", "low", "high"]
    chances = found.select("^p_.*$").to_numpy()
    assert chances.min() > 0
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances @ np.arange(1, 6), found["prediction"], atol=1e-6)
    np.testing.assert_allclose(fitted.predict(town.pairs())["prediction"], found["prediction"])


def test_chances_are_calibrated(fitted, town):
    found = fitted.predict(town.pairs(), probabilities=True).with_columns(town.answers["rating"])
    covered = found.group_by("segment").agg(pl.col("rating").is_between("low", "high").mean())
    assert covered["rating"].min() > 0.88
    liked = found.select(chance=pl.col("p_4") + pl.col("p_5"), did=pl.col("rating") >= 4)
    fifths = np.array_split(liked.sort("chance").to_numpy(), 5)
    assert np.mean([abs(np.subtract(*fifth.mean(axis=0))) for fifth in fifths]) < 0.03


def test_the_interval_is_the_narrowest_that_holds_nine_tenths():
    chances = np.array(
        [[0.01, 0.01, 0.03, 0.05, 0.9], [0.3, 0, 0, 0, 0.7], [0.08, 0.5, 0.39, 0.03, 0]]
    )
    columns = level_columns(chances, Scale(1, 5, np.arange(1.0, 6)))
    assert list(zip(columns["low"], columns["high"], strict=True)) == [(5, 5), (1, 5), (1, 3)]


@pytest.mark.parametrize("model", ["auto", "bayes"])
def test_a_continuous_scale_gets_an_interval_alone(town, model):
    def blurred(ratings):
        noise = np.random.default_rng(len(ratings)).normal(0, 8, len(ratings))
        return ratings.with_columns(pl.col("rating") * 10 + noise)

    found = starcast.fit(blurred(town.ratings.head(8000)), model).predict(
        town.answers.drop("rating"), probabilities=True
    )
    assert found.columns[4:] == ["low", "high"]
    covered = blurred(town.answers)["rating"].is_between(found["low"], found["high"]).mean()
    assert covered == pytest.approx(0.9, abs=0.03)


def test_parts_add_up_in_every_segment(fitted, town):
    table = town.pairs()
    for row in fitted.predict(table).unique("segment").iter_rows(named=True):
        why = fitted.explain(row["user"], row["item"], users=table.users, items=table.items)
        assert why.segment == row["segment"]
        assert sum(part.value for part in why.parts) == pytest.approx(row["prediction"], abs=1e-5)
        assert why.parts[0].value == pytest.approx(town.ratings["rating"].mean())


def test_the_parts_name_the_cause(fitted, town):
    def part(user, item, word):
        return next(part for part in fitted.explain(user, item).parts if word in part.label)

    busy = town.ratings.group_by("user").agg(pl.len(), pl.col("rating").mean())
    harsh, *_, kind = busy.filter(pl.col("len") > 30).sort("rating").rows()
    assert part(harsh[0], "b1", "generosity").value < -0.4
    assert part(kind[0], "b1", "generosity").value > 0.4
    assert part(kind[0], "b1", "generosity").ratings == kind[1]
    assert part("u1", "b1", "own record").ratings == (town.ratings["item"] == "b1").sum()


@pytest.mark.parametrize("user", ["stranger", "u1"])
def test_own_ratings_move_a_prediction_their_way(fitted, user):
    def stars(given):
        rated = given and dict.fromkeys(["b2", "b3", "b4", "b5"], given)
        found = fitted.predict([(user, "b1")], rated=rated)["prediction"][0]
        assert fitted.explain(user, "b1", rated=rated).prediction == pytest.approx(found, abs=1e-5)
        return found

    assert stars(1) + 0.1 < stars(None) < stars(5)


@pytest.mark.parametrize(
    ("rated", "words"), [({"b1x": 5}, "Nearest: 'b1'"), ({"b1": 6}, "from 1 to 5")]
)
def test_bad_own_ratings(city_model, rated, words):
    with pytest.raises(starcast.InputError, match=words):
        city_model.predict([("u1", "b2")], rated=rated)


def test_a_model_that_cannot_names_one_that_can(city):
    means = starcast.fit(city, "means")
    for attempt in (
        lambda: means.explain("u1", "b1"),
        lambda: means.predict([("u1", "b1")], probabilities=True),
        lambda: means.predict([("u1", "b1")], rated={"b2": 5}),
        lambda: means.update(city.ratings.head(1)),
    ):
        with pytest.raises(starcast.InputError, match="Fit 'auto' or 'bayes'"):
            attempt()


def test_swapped_columns_are_refused(city_model, city):
    with pytest.raises(starcast.InputError, match="swapped"):
        city_model.predict(city.ratings.select(user="item", item="user").head(100))


def test_an_id_is_text_in_any_frame():
    ratings = pd.DataFrame({"user": [7, 7, 8, 9], "item": [1, 2, 1, 2], "rating": [5, 5, 1, 2]})
    fitted = starcast.fit(ratings)
    found = fitted.predict(pd.DataFrame({"user": [7.0], "item": ["1"]}, index=["row"]))
    assert found.loc["row", "segment"] == "known"
    assert found.loc["row", "prediction"] == fitted.predict([("7", 1)])["prediction"][0]


def test_a_wide_scale_has_no_floor_above_its_low_end():
    ratings = pl.DataFrame({"user": np.arange(400) // 20, "item": np.arange(400) % 20 + 100})
    ratings = ratings.with_columns(rating=pl.col("item") % 7 + pl.col("user") / 9)
    found = starcast.fit(ratings, scale=(0, 2000)).predict(ratings.drop("rating"))
    assert found["prediction"].min() < 2
