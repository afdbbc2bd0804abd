import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import starcast
from starcast import InputError
from starcast.cli import run
from starcast.engines import Engine

EVERYTHING = 10**6
CENTRE = 33.45, -112.07


def of_kind(frame, category):
    return frame.filter(pl.col("categories").str.split(", ").list.contains(category))


def items(frame):
    return set(frame["item"])


@pytest.fixture(scope="module")
def everyone(city_model):
    return pl.concat(city_model.recommend_all())


def test_everyone_gets_ten_open_places_that_they_have_not_rated(everyone, city, places):
    ranks = everyone.group_by("user").agg("rank")
    assert set(ranks["user"]) >= set(city.ratings["user"])
    assert all(own == list(range(1, 11)) for own in ranks["rank"].to_list())
    assert everyone.join(city.ratings, ["user", "item"]).is_empty()
    assert not everyone.select("user", "item").is_duplicated().any()
    assert items(everyone) <= items(places.filter("open")) < items(places)


def test_a_list_shows_names_and_the_stars_that_predict_gives(everyone, city, city_model):
    assert everyone.columns == ["user", "item", "rank", "prediction", "name", "categories"]
    predicted = city_model.predict(everyone.select("user", "item"))["prediction"]
    np.testing.assert_allclose(everyone["prediction"], predicted, atol=1e-6)
    named = everyone.join(city.items, "item")
    assert named["name"].equals(named["name_right"])


def test_a_list_depends_on_no_other_user_and_no_thread_count(everyone, city_model_file):
    model = starcast.load(city_model_file)
    model.engine = Engine(1)
    assert_frame_equal(pl.concat(model.recommend_all()), everyone)
    for user in "u1", "u40", "u700":
        assert_frame_equal(model.recommend(user), everyone.filter(user=user))
    several = model.recommend(["u40", "u1", "u40"])
    assert several["user"].unique(maintain_order=True).to_list() == ["u40", "u1"]


def test_a_short_list_is_the_head_of_the_usual_one(everyone, city_model):
    assert_frame_equal(pl.concat(city_model.recommend_all(3)), everyone.filter(pl.col("rank") <= 3))


@pytest.mark.parametrize("by", ["visits", "stars"])
def test_a_list_holds_all_that_is_left_and_is_never_padded(city, city_model, places, by):
    rated, is_open = items(city.ratings.filter(user="u1")), items(places.filter("open"))

    def listed(**options):
        return sorted(city_model.recommend("u1", EVERYTHING, by=by, **options)["item"])

    assert rated & is_open
    assert listed() == sorted(is_open - rated)
    assert listed(include_rated=True) == sorted(is_open)
    assert listed(include_closed=True) == sorted(items(places) - rated)


def test_by_stars_is_the_pure_ranking(city, city_model, places):
    left = items(places.filter("open")) - items(city.ratings.filter(user="u2"))
    predicted = city_model.predict([("u2", item) for item in left])
    best = predicted.sort("prediction", descending=True).head(10)
    found = city_model.recommend("u2", by="stars")
    np.testing.assert_allclose(found["prediction"], best["prediction"], atol=1e-6)
    both = found.join(predicted, "item")
    np.testing.assert_allclose(both["prediction"], both["prediction_right"], atol=1e-6)


def test_categories_match_in_any_case_and_any_of_several(city_model, places):
    found = city_model.recommend(None, EVERYTHING, category=["thai", " PIZZA"])
    is_open = places.filter("open")
    assert items(found) == items(of_kind(is_open, "Thai")) | items(of_kind(is_open, "Pizza"))
    assert {"Pizza", "Thai"} < set(city_model.categories())


@pytest.mark.parametrize(
    ("within", "kilometres"), [(None, 5), (3, 3), ("2500m", 2.5), ("2 mi", 3.218688)]
)
def test_near_keeps_what_lies_within_the_distance(city_model, places, within, kilometres):
    north, east = np.radians(places["latitude"].to_numpy()), np.radians(places["longitude"])
    here, there = np.radians(CENTRE)
    cosine = np.sin(north) * np.sin(here) + np.cos(north) * np.cos(here) * np.cos(east - there)
    expected = places.with_columns(km=6371.0088 * np.arccos(np.asarray(cosine)))
    expected = expected.filter("open", pl.col("km") <= kilometres).sort("item")
    found = city_model.recommend(None, EVERYTHING, near=CENTRE, within=within).sort("item")
    assert len(found) and found["item"].equals(expected["item"])
    np.testing.assert_allclose(found["distance_km"], expected["km"], atol=2e-3)


def test_distances_cross_the_date_line():
    ratings = pl.DataFrame({"user": "a", "item": ["east", "far", "nowhere"], "rating": [1, 3, 5]})
    table = ratings.select(
        "item", latitude=pl.Series([0, 0, None]), longitude=pl.Series([179.99, 170, None])
    )
    found = starcast.fit(ratings, "means", items=table).recommend(near="0,-179.99")
    assert found.select("item", "distance_km").rows() == [("east", 2.224)]


@pytest.mark.parametrize(
    "shaped", [list, np.array, pd.Series, lambda ids: pl.DataFrame({"item": ids})]
)
def test_among_takes_any_collection_of_ids(city_model, places, shaped):
    ids = places.filter("open")["item"].tail(4).to_list()
    assert items(city_model.recommend(among=shaped(ids))) == set(ids)


def test_a_closed_place_that_was_asked_for_is_left_out_with_a_notice(city_model, places, caplog):
    closed, is_open = (places.filter(open=state)["item"][0] for state in (False, True))
    assert items(city_model.recommend(among=[closed, is_open])) == {is_open}
    assert f"Left out {closed!r} as closed" in caplog.text


def test_an_empty_list_keeps_its_columns_and_says_why(city, city_model, caplog):
    usual = city_model.recommend("u1", near=CENTRE, probabilities=True)
    empty = city_model.recommend("u1", near=(33.45, 112.07), probabilities=True)
    assert_frame_equal(empty, usual.clear())
    assert "km away" in caplog.text
    assert city_model.recommend("u1", among=city.ratings.filter(user="u1")["item"]).is_empty()
    assert "rated already" in caplog.text


def test_just_opened_places_are_candidates_under_every_filter(city_model):
    opened = pl.DataFrame(
        {
            "item": ["new", "elsewhere"],
            "name": ["Zed's", "Far Zed's"],
            "categories": [["Thai", "Zither Music"], ["Zither Music"]],
            "latitude": [CENTRE[0], 0],
            "longitude": [CENTRE[1], 0],
        }
    )
    found = city_model.recommend("u1", items=opened, category="zither music", near=CENTRE)
    assert found.select("item", "name", "categories").rows() == [
        ("new", "Zed's", "Thai, Zither Music")
    ]
    predicted = city_model.predict([("u1", "new")], items=opened)["prediction"][0]
    assert found["prediction"][0] == pytest.approx(predicted)
    assert "new" in items(city_model.recommend("u1", EVERYTHING, items=opened, category="Thai"))
    assert "new" not in items(city_model.recommend("u1", EVERYTHING))


def test_an_unknown_user_gets_popular_and_good_places_and_is_told(city, city_model, places, caplog):
    found = city_model.recommend("nobody")
    assert "no rating by user 'nobody'" in caplog.text
    assert len(items(found) & items(places.head(40))) >= 8
    assert found["prediction"].mean() > city.ratings["rating"].mean()
    caplog.clear()
    city_model.recommend("u1")
    assert not caplog.text


def test_probabilities_are_those_of_predict(city_model):
    found = city_model.recommend("u1", 4, probabilities=True)
    expected = city_model.predict(found.select("user", "item"), probabilities=True).drop("segment")
    assert_frame_equal(found.select(expected.columns), expected)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"category": "Mexcian"}, "Nearest: 'Mexican'"),
        ({"category": 7}, "The commonest: 'Restaurants'"),
        ({"among": ["b1", "bb12", "x"]}, "'bb12' .nor 1 more.*Nearest: 'b12'"),
        ({"near": "-112.07,33.45"}, "latitude .* first"),
        ({"near": "downtown"}, "a latitude and a longitude"),
        ({"near": CENTRE, "within": "5 parsecs"}, "such as 5km"),
        ({"near": CENTRE, "within": -1}, "above zero"),
        ({"within": "5km"}, "Give 'near'"),
        ({"n": 0}, "1 or more"),
        ({"by": "luck"}, "'visits' or by 'stars'"),
        ({"rated": "b1=5"}, "must map item ids to stars"),
        ({"rated": {"b1": 6}}, "from 1 to 5"),
        ({"rated": {"b1": 5}, "user": ["u1", "u2"]}, "one user or none"),
    ],
)
def test_bad_requests_name_the_remedy(city_model, options, said):
    with pytest.raises(InputError, match=said):
        city_model.recommend(**options)


def test_filters_that_the_data_cannot_serve_say_what_to_fit_on(clubs_model):
    with pytest.raises(InputError, match="'categories' column"):
        clubs_model.recommend(category="Thai")
    with pytest.raises(InputError, match="latitude and longitude columns"):
        clubs_model.recommend(near=CENTRE)


def test_a_slip_is_found_among_many_ids():
    ids = [f"{number:032x}" for number in np.random.default_rng(0).integers(2**62, size=6000)]
    ratings = pl.DataFrame({"user": "a", "item": ids, "rating": [1, 5] * 3000})
    model, meant = starcast.fit(ratings, "means"), max(ids)
    for typed in "x" + meant[1:], meant[:-1]:
        with pytest.raises(InputError, match=f"Nearest: '{meant}'"):
            model.recommend(among=[typed])


def test_the_command_takes_ids_that_begin_with_a_hyphen(clubs, tmp_path, capsys):
    ratings = clubs.with_columns(("-" + pl.col("user", "item")).name.keep())
    model, path = starcast.fit(ratings, starcast.Bayes(effort=0.1)), tmp_path / "model"
    model.save(path)
    line = "--user -0-u0 --rated -1-1=5 -1-2=5 --among -1-1 -1-3 -2-3 -3-3 -n 2"
    capsys.readouterr()
    assert run(["recommend", str(path), *line.split()]) == 0
    among, rated = ["-1-1", "-1-3", "-2-3", "-3-3"], {"-1-1": 5, "-1-2": 5}
    expected = model.recommend("-0-u0", 2, rated=rated, among=among).drop("name")
    printed = pl.read_csv(io.StringIO(capsys.readouterr().out)).drop("name")
    assert_frame_equal(printed, expected)
