"""`starcast demo`."""

import importlib.util
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from starcast.terminal import show, table

if TYPE_CHECKING:
    from rich.table import Table

    from starcast.data.dataset import Dataset
    from starcast.generator import Invented
    from starcast.predictor import Predictor

_RATINGS = 20_000
_USER = "u1"


def demo() -> None:
    """See it work on an invented city. It needs no data, and writes no file.

    Example:
      starcast demo
    """
    from starcast.fitting import fit
    from starcast.generator import invent

    city = invent(_RATINGS)
    show(
        f"This data is invented: {_RATINGS:,} ratings by {len(city.users):,} people of "
        f"{len(city.items):,} places. The model learns from five years and predicts the next three "
        "months, in which new people arrive and new places open.\n"
    )
    data = city.dataset()
    show("Error in stars (RMSE; lower is better), by who and what is new:\n", _errors(city, data))
    predictor = fit(data)
    show("\nA few predictions:\n", _predictions(city, predictor))
    show(f"\nWhere {_USER} should go next:\n", _recommendations(predictor))
    print(_next_steps())


def _errors(city: "Invented", data: "Dataset") -> "Table":
    from starcast.evaluation import evaluate

    answers = city.answers.select("user", "item", "rating")
    result = evaluate(data, "auto", test=city.pairs(), answers=answers, ranking=False).to_dict()
    scores = sorted(result["models"] + result["baselines"], key=lambda score: -score["rmse"])
    rows = [
        [s["name"], *(f"{part['rmse']:.3f}" for part in (s, *s["segments"].values()))]
        for s in scores
    ]
    return table(["model", "all", *scores[0]["segments"]], rows, range(1, 6))


def _predictions(city: "Invented", predictor: "Predictor") -> "Table":
    names = dict(city.items["item", "name"].vstack(city.new_items["item", "name"]).rows())
    predicted = predictor.predict(city.pairs()).with_columns(city.answers["rating"])
    first_of_each = predicted.unique("segment", keep="first", maintain_order=True)
    rows = [
        [user, names[item], segment, f"{prediction:.2f}", str(stars)]
        for user, item, prediction, segment, stars in first_of_each.rows()
    ]
    return table(["user", "place", "segment", "predicted", "given"], rows, (3, 4))


def _recommendations(predictor: "Predictor") -> "Table":
    best = predictor.recommend(_USER, 3).select("name", "categories", "prediction")
    rows = [[name, categories, f"{stars:.2f}"] for name, categories, stars in best.rows()]
    return table(["place", "categories", "predicted"], rows, (2,))


def _next_steps() -> str:
    """Commands that work as they are printed, also where the environment is not activated."""
    python = f"{shlex.quote(sys.executable)} -m"
    program = (
        shlex.quote(sys.argv[0]) if Path(sys.argv[0]).stem == "starcast" else f"{python} starcast"
    )
    if shutil.which("starcast") == sys.argv[0]:
        program = "starcast"
    has_server = importlib.util.find_spec("fastapi") and importlib.util.find_spec("uvicorn")
    install = "" if has_server else f'  {python} pip install ".[serve]"\n'
    return (
        "\nNext, with this city or with a file of your own in its place:\n"
        f"  {program} generate --ratings {_RATINGS} -o city\n"
        f"  {program} fit city -o city.starcast\n"
        f"  {program} recommend city.starcast --user {_USER} --category Mexican\n"
        f"  {program} evaluate city --html report.html\n"
        "\nTo rate places yourself in a browser, start the server and open http://127.0.0.1:8000\n"
        f"{install}  {program} serve city.starcast"
    )
