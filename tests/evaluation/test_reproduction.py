import json

import numpy as np
import polars as pl
import pytest

import starcast
from starcast.data.encoding import encode
from starcast.evaluation.seasons import seasonal_words
from starcast.models import MODULES


def test_every_method_is_scored_beside_the_published_figures(city, tmp_path):
    result = starcast.reproduce(city)
    report = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    ours = {model["name"]: model["rmse"] for model in report["models"]}
    assert ours.keys() >= {"auto", "gregory", *(n for n in MODULES if n.startswith("carrillo-"))}
    table, _, moving, checkins, words, _ = report["sections"]
    assert "test sets differ" in table["text"]
    assert ["Blended model", "carrillo-blend", "1.24039", ours["carrillo-blend"]] in table["rows"]
    assert ["Gregory's ensemble", "gregory", "1.23107", ours["gregory"]] in table["rows"]
    assert moving["rows"][1][1] == ours["carrillo-means(half_life=180)"]
    assert sum(checkins["rows"][-1][1:]) == report["split"]["test_ratings"]
    assert words["rows"][0][2] > 0 > words["rows"][-1][2]
    result.write_html(tmp_path / "report.html")
    assert "1.24039" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_bare_ratings_run_what_they_can_and_say_what_they_cannot(city):
    report = starcast.reproduce(city.ratings.select("user", "item", "rating").head(1500)).to_dict()
    assert any("Left out 'carrillo-votes'" in note for note in report["notes"])
    table, _, *open_questions = report["sections"]
    assert ["Vote weighting", "carrillo-votes", "1.28893", None] in table["rows"]
    assert all(section["text"] and not section["rows"] for section in open_questions)


def test_no_word_is_tested_for_seasons_without_times(city):
    undated = starcast.Dataset(city.ratings.drop("time"), items=city.items)
    assert seasonal_words(encode(undated)[1]) == []


@pytest.mark.parametrize(("lift", "seasonal"), [(0, []), (1, ["sorbet"])])
def test_only_a_planted_season_is_found(lift, seasonal):
    rng = np.random.default_rng(0)
    item, day = rng.integers(200, size=20_000), rng.integers(3 * 365, size=20_000)
    time = np.datetime64("2020-01-01") + day
    summer = np.isin(time.astype("datetime64[M]").astype(int) % 12, [5, 6, 7])
    # All ratings are higher in summer, which is no word's doing.
    stars = rng.normal(3 + item % 3 + summer * (0.4 + lift * (item % 50 == 0)))
    names = [f"w{item % 50}" if item % 50 else "Sorbet" for item in range(200)]
    ratings = pl.DataFrame({"user": range(20_000), "item": item, "rating": stars, "time": time})
    data = starcast.Dataset(ratings, items=pl.DataFrame({"item": range(200), "name": names}))
    words = seasonal_words(encode(data)[1])
    assert len(words) == 50
    assert [word.word for word in words if word.is_seasonal] == seasonal
    assert not lift or np.argmax(words[0].shifts) == 2
