import json
import re
from pathlib import Path

import polars as pl
import pytest

import starcast
from starcast.models import MODULES


def test_fit_and_predict_equal_the_library(cli, city, city_folder):
    assert cli("fit city -o m --model als --set rank=2 --set weighted=yes --seed 4").out == ""
    result = cli("predict m city/test")
    fitted = starcast.fit(city, starcast.ALS(rank=2, weighted=True), seed=4)
    expected = fitted.predict(starcast.read_pairs(city_folder / "test"))
    assert result.table.equals(expected)
    assert result.table.columns == ["user", "item", "prediction", "segment"]
    for segment, count in expected["segment"].value_counts().rows():
        assert f"{count:,} {segment}" in result.err


def test_data_options_reach_the_readers(cli):
    Path("r.csv").write_text("a,b,c,d\nann,x,-3,02/03/2020\nbob,y,4,01/02/2020\n")
    Path("things.csv").write_text("b,name\nx,Ex\ny,Why\n")
    named = "--user-column a --item-column b --rating-column c --time-column d"
    line = f"fit r.csv -o m --model means {named} --scale -5,5 --date-order dmy --items things.csv"
    assert cli(line).status == 0
    model = starcast.load("m")
    assert (model.encoder.scale.low, model.encoder.scale.high) == (-5, 5)
    assert model.encoder.items.names.to_list() == ["Ex", "Why"]
    assert model.history.time[0] - model.history.time[1] == 30
    assert cli("predict m r.csv --user-column a --item-column b").table["segment"][0] == "known"


def test_probabilities_have_a_column_for_each_star(cli):
    assert cli("predict model city/test --probabilities -o p.parquet").out == ""
    assert pl.read_parquet("p.parquet").columns[4:] == [*(f"p_{n}" for n in "12345"), "low", "high"]


def test_rated_works_on_predict_recommend_and_explain(cli, city_model):
    rated, flags = {"b1": 1, "b2": 1.0}, "--rated b1=1 b2=1.0"
    Path("places.csv").write_text("item\nb3\n")
    expected = city_model.predict({"item": ["b3"]}, rated=rated)["prediction"][0]
    assert cli(f"predict {flags} model places.csv").table["prediction"][0] == expected
    explained = json.loads(cli(f"explain model {flags} --item b3 --json").out)
    assert explained["prediction"] == pytest.approx(expected)
    assert sum(part["value"] for part in explained["parts"]) == pytest.approx(expected)
    listed = cli(f"recommend model {flags} -n 3").table
    assert listed["item"].equals(city_model.recommend(n=3, rated=rated)["item"])


def test_filters_reach_the_lists(cli, city_model):
    line = "recommend model --user u2 --category Pizza --category Thai --by stars"
    listed = cli(f"{line} --near 33.45,-112.07 --within 12km --include-closed").table
    expected = city_model.recommend(
        "u2",
        category=["Pizza", "Thai"],
        by="stars",
        near=(33.45, -112.07),
        within=12,
        include_closed=True,
    )
    assert len(listed) and listed.equals(expected)
    among = cli("recommend model --among b1 b2 --user u1 --include-rated").table
    assert sorted(among["item"]) == ["b1", "b2"]


def test_just_opened_places_can_be_listed_and_explained(cli, city_tables):
    new, name = city_tables.new_items["item", "name"].row(0)
    listed = cli(f"recommend model --user u1 --items city/test --among {new}").table
    assert listed["name"].to_list() == [name]
    explained = json.loads(
        cli(f"explain model --user u1 --item {new} --items city/test --json").out
    )
    assert explained["prediction"] == pytest.approx(listed["prediction"][0])


def test_all_users_and_similar(cli, city, city_model):
    assert cli("recommend model --all-users -n 2").table["rank"].to_list() == [1, 2] * len(
        city.users
    )
    assert (
        cli("similar model --item b1 -n 4")
        .table["item"]
        .equals(city_model.similar("b1", 4)["item"])
    )


def test_update_takes_new_ratings_once(cli, city_model):
    Path("new.csv").write_text("user,item,rating\nzed,b1,4\nzed,b2,4\n")
    assert "2 new ratings, 1 new user and 0 new items" in cli("update model new.csv -o next").err
    once = Path("next").read_bytes()
    assert cli("update next new.csv -o next").status == 0
    assert Path("next").read_bytes() == once
    assert cli("predict next new.csv").table["segment"].to_list() == ["known"] * 2


def test_update_refuses_ratings_on_another_scale_unless_told_they_are_slips(cli):
    Path("new.csv").write_text("user,item,rating\nzed,b1,9\nzed,b2,4\nzed,b3,5\n")
    assert "scale is 1 to 5" in cli("update model new.csv -o next").err
    assert not Path("next").exists()
    assert "2 new ratings" in cli("update model new.csv -o next --scale 1,5").err


def test_a_test_set_is_read_with_the_options_of_the_data(cli):
    header = "who,what,grade,when\n"
    Path("a.csv").write_text(f"{header}ann,x,1,02/03/2020\nbob,y,5,01/02/2020\n")
    Path("b.csv").write_text(f"{header}ann,y,3,04/05/2020\n")
    Path("usual.csv").write_text("user,item,rating\nann,y,3\n")
    Path("bare.csv").write_text("who,what\nann,y\n")
    line = "evaluate a.csv --model means --json --user-column who --item-column what"
    line += " --rating-column grade --time-column when --date-order dmy --test"
    for test in "b.csv", "usual.csv", "bare.csv --answers b.csv":
        (means,) = json.loads(cli(f"{line} {test}").out)["models"]
        assert means["segments"]["known"]["pairs"] == 1
        assert means["rmse"] == pytest.approx(0, abs=0.01)
    assert "--answers" in cli(f"{line} bare.csv").err


def test_inspect_gives_each_notice_once(cli):
    Path("r.csv").write_text("user,item,rating\na,b,1\na,c,\n")
    result = cli("inspect r.csv")
    assert (result.out + result.err).count("set aside 1 row") == 1
    assert "set aside 1 row" in cli("inspect r.csv --json").err


def test_evaluate_gives_json_and_a_page(cli):
    line = "evaluate city --model means --model als --set rank=2 --json --html report.html"
    result = json.loads(cli(f"{line} --test city/test --answers city/answers.csv").out)
    means, als = result["models"]
    assert (means["name"], als["name"][:3]) == ("means", "als")
    assert 0.6 < means["rmse"] < 1.1
    assert "<html" in Path("report.html").read_text("utf-8")


def test_generate_and_inspect(cli):
    assert cli("generate --ratings 1_234 -o town --seed 2").status == 0
    assert "1,234" in cli("inspect town").out
    assert json.loads(cli("inspect town --json").out)["ratings"] == 1234


def test_models_lists_every_model_with_its_settings(cli):
    listed = {model["name"]: model for model in json.loads(cli("models --json").out)["models"]}
    assert list(listed) == list(MODULES)
    assert all(each["help"] for model in listed.values() for each in model["settings"])
    assert "carrillo-blend" in cli("models").out
    assert "user_shrinkage" in cli("models means").out


def test_the_demo_says_what_it_is_and_what_comes_next(cli):
    before = set(Path().iterdir())
    shown = cli("demo").out
    errors = {
        name: float(rmse) for name, rmse in re.findall(r"^([a-z ]+?) +(\d\.\d{3}) ", shown, re.M)
    }
    assert min(errors, key=errors.get) == "auto"
    assert "overall mean" in errors
    assert "invented" in shown
    assert "starcast serve city.starcast" in shown
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fti", 'Did you mean "fit"'),
        ("fit city", "--output"),
        ("fit absent.csv -o m", "absent.csv"),
        ("fit s3://bucket/ratings.csv -o m", "Download it"),
        ("fit city -o kept.csv", "named like a table"),
        ("update model city/answers.csv -o kept.csv", "named like a table"),
        ("evaluate city --html kept.csv", "named like a table"),
        ("reproduce city --html kept.csv", "named like a table"),
        ("inspect model", "is a model file"),
        ("evaluate city --test city/test", "--answers"),
        ("predict model city/test --like kept.csv --ray local", "Drop --ray"),
        ("fit city -o nowhere/m", "no folder nowhere"),
        ("fit city -o kept.csv --model al", "'als'"),
        ("fit city -o kept.csv --model als --set rnak=2", "Nearest: 'rank'"),
        ("fit city -o kept.csv --model als --set rank=two", "whole number"),
        ("fit city -o kept.csv --set rank", "KEY=VALUE"),
        ("fit city -o m --scale five", "LOW,HIGH"),
        ("fit city -o kept.csv --threads 0", "--threads"),
        ("fit kept.csv -o kept.csv", "is an input"),
        ("fit . -o kept.csv --model means", "is an input"),
        ("predict model kept.csv -o kept.csv", "is an input"),
        ("predict model . -o kept.csv", "is an input"),
        ("predict kept.csv city/test", "not a starcast model"),
        ("predict model city/test -o p.txt", ".parquet"),
        ("predict model city/test --lookup kept.csv", "--like"),
        ("recommend model", "--all-users"),
        ("recommend model --user u1 --all-users", "either"),
        ("recommend model --rated b1", "ID=STARS"),
        ("recommend model --rated b1=nan", "ID=STARS"),
        ("recommend model --rated b1=1 b1=2", "two different"),
        ("recommend model --user u1 --category Mexcian -o kept.csv", "Mexican"),
        ("explain model --item b1", "--user"),
        ("evaluate city --model means --set rank=2", "no setting 'rank'"),
        ("evaluate city --answers kept.csv", "--test"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_loses_nothing(cli, line, cause):
    kept = "user,item,rating\nu1,b1,5\nu2,b1,1\n"
    Path("kept.csv").write_text(kept)
    if " . " in line:
        Path("city").unlink()
    result = cli(line)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err.partition("Error: ")[2]
    assert Path("kept.csv").read_text() == kept


def test_a_message_cannot_drive_the_terminal(cli):
    assert "\x1b" not in cli("inspect \x1b[2Jabsent.csv").err


def test_no_part_of_a_table_is_overwritten(cli):
    Path("parts").mkdir()
    for number in "12":
        Path(f"parts/r{number}.csv").write_text(f"user,item,rating\nu{number},b1,5\n")
    assert "is an input" in cli("predict model parts -o parts/r2.csv").err
    assert Path("parts/r2.csv").read_text() == "user,item,rating\nu2,b1,5\n"
