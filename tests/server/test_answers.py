import asyncio
import io
import json
import subprocess
import sys
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from starcast.cli import run
from starcast.server import answers
from starcast.server.batching import Batcher, can_share
from starcast.server.schemas import PredictQuestion


@pytest.fixture
def command(capsys, city_model_file):
    def command(name, *arguments):
        assert run([name, str(city_model_file), *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return command


def assert_same(rows, csv):
    expected = pl.read_csv(io.StringIO(csv))
    assert len(expected)
    assert_frame_equal(pl.DataFrame(rows), expected, check_dtypes=False, rel_tol=1e-6)


def test_predictions_with_newcomers_equal_the_commands(server, command, city_folder):
    def rows(table):
        path = city_folder / "test" / f"yelp_test_set_{table}.json"
        return [json.loads(line) for line in path.read_text("utf-8").splitlines()]

    pairs = pl.DataFrame(rows("review")).select(user="user_id", item="business_id")
    tables = {"users": rows("user"), "items": rows("business")}
    folder = server.model.parent / "newcomers"
    folder.mkdir()
    pairs.write_csv(folder / "pairs.csv")
    for name, table in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, table)))
    found = server.ask("/predict", pairs=pairs.to_dicts(), probabilities=True, **tables)
    assert_same(found["predictions"], command("predict", folder, "--probabilities"))
    assert len({row["segment"] for row in found["predictions"]}) >= 3
    bare = server.ask("/predict", pairs=pairs.to_dicts(), probabilities=True)
    assert bare["predictions"] != found["predictions"]


def test_a_visitors_predictions_equal_the_commands(server, command, tmp_path):
    (tmp_path / "items.txt").write_text("item\nb3\nb4\n")
    found = server.ask("/predict", pairs=[{"item": "b3"}, {"item": "b4"}], rated={"b1": 1})
    assert_same(found["predictions"], command("predict", tmp_path / "items.txt", "--rated", "b1=1"))


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ({"user": "u1"}, "--user u1"),
        ({"rated": {"b1": 5, "b2": 1}, "n": 3}, "--rated b1=5 b2=1 -n 3"),
        (
            {"user": "u2", "category": "Pizza", "near": [33.45, -112.07], "within": "20km"},
            "--user u2 --category Pizza --near 33.45,-112.07 --within 20km",
        ),
        (
            {"user": "u2", "by": "stars", "probabilities": True},
            "--user u2 --by stars --probabilities",
        ),
    ],
)
def test_recommendations_equal_the_commands(server, command, question, options):
    found = server.ask("/recommend", **question)
    assert_same(found["recommendations"], command("recommend", *options.split()))


def test_reasons_equal_the_commands(server, command):
    expected = json.loads(command("explain", "--user", "u1", "--item", "b2", "--json"))
    found = server.ask("/explain", user="u1", item="b2")
    assert found.pop("parts") == [pytest.approx(part, abs=1e-6) for part in expected.pop("parts")]
    assert found == pytest.approx(expected)


def test_search_finds_an_item_by_a_word_of_its_name(server, city):
    item, name = city.items["item", "name"].row(7)
    word = name.split()[1]
    found = server.client.get("/search", params={"q": word.upper(), "n": 1000}).json()["items"]
    assert item in [row["item"] for row in found]
    assert all(word.lower() in row["name"].lower() for row in found)


def test_a_notice_goes_to_the_asker_and_not_to_the_log(server):
    assert "someone-private" in server.ask("/recommend", user="someone-private")["notices"][0]
    assert "someone-private" not in server.log.read_text()


def test_no_pairs_give_no_predictions(server):
    assert server.ask("/predict", pairs=[]) == {"predictions": []}


@pytest.mark.parametrize(
    ("path", "question", "message"),
    [
        ("/predict", {"pairs": [{"user": "u1"}]}, "pairs.0.item: Field required"),
        ("/predict", {"pairs": [{"user": "b1", "item": "u1"}]}, "look swapped"),
        ("/predict", {"pairs": [{"item": "b1"}], "rated": {"b2": 9}}, "from 1 to 5"),
        ("/recommend", {"category": "Piza"}, "'Pizza'"),
        ("/recommend", {"users": "users.csv"}, "valid list"),
        ("/recommend", {"model": "other.starcast"}, "not permitted"),
        ("/explain", {"item": "b1", "rated": {"nowhere": 3}}, "'nowhere'"),
    ],
)
def test_a_bad_question_is_told_why(server, path, question, message):
    response = server.client.post(path, json=question)
    assert response.status_code == 422 and message in response.json()["detail"]


def test_a_whole_float_is_an_id(server):
    def ask(user):
        return server.client.post("/predict", json={"pairs": [{"user": user, "item": "b1"}]})

    assert ask(7.0).json() == ask("7").json()
    assert ask(7.5).status_code == ask(1e17).status_code == 422


@pytest.mark.parametrize("odd", [("u3", "b3"), ("b1", "u1"), ("7.0", "b1"), (" ", "b1"), (5, 6)])
def test_company_changes_no_answer(city_model, odd):
    questions = [
        PredictQuestion(pairs=[{"user": user, "item": item} for user, item in pairs])
        for pairs in ([("u1", "b1"), ("u2", "new")], [odd], [("new", "b2")] * 5)
    ]
    batcher = Batcher(SimpleNamespace(predictor=city_model), probabilities=True)

    async def ask_together():
        shared = [question for question in questions if can_share(question)]
        return zip(shared, await asyncio.gather(*map(batcher.answer, shared)), strict=True)

    answered = [(question, found) for question, found in asyncio.run(ask_together()) if found]
    assert len(answered) >= 2 or odd[0] == " "
    for question, found in answered:
        question.probabilities = True
        alone = answers.as_json(answers.predict, city_model, question)
        assert json.loads(found) == json.loads(alone)


CELLS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
ATTRIBUTES = "name categories latitude longitude open review_count stars average_stars votes city"


def newcomers(side):
    optional = dict.fromkeys(ATTRIBUTES.split(), CELLS)
    row = st.fixed_dictionaries({side: st.just("new") | CELLS}, optional=optional)
    return st.lists(row, max_size=2)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(users=newcomers("user"), items=newcomers("item"), time=st.integers() | st.text(max_size=5))
def test_odd_attributes_give_stars_or_a_refusal(server, users, items, time):
    """schemathesis does not know the columns that the model reads."""
    pair, tables = {"user": "new", "item": "new"}, {"users": users, "items": items}
    for path, question in [
        ("/predict", {"pairs": [pair], "probabilities": True} | tables),
        ("/predict", {"pairs": [pair | {"time": time}]}),
        ("/recommend", {"user": "new", "near": [33.45, -112.07]} | tables),
        ("/explain", pair | tables),
    ]:
        response = server.client.post(path, json=question)
        assert response.status_code in (200, 422), path
        assert '"prediction":null' not in response.text


def test_schemathesis_finds_no_fault(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = f"--checks {checks} --phases examples,fuzzing --max-examples 15 --seed 1"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}openapi.json"]
    done = subprocess.run(command + options.split(), cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Tested: 6" in done.stdout, done.stdout + done.stderr
