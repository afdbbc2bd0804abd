import json

from rich.console import Console

from starcast.data.dataset import Dataset
from starcast.inspection import render, summarize

RATINGS = [("a", "i", 4, "2024-01-31"), ("a", "i", 2, "2024-03-01"), ("b", "j", 4, None)]
ITEMS = [{"item": "i", "genres": "War|Drama", "[red]\x1b": 1}]


def test_summary():
    summary = json.loads(json.dumps(summarize(Dataset(RATINGS, items=ITEMS))))
    expected = {"ratings": 3, "users": 2, "items": 2, "mean": 10 / 3, "sparsity": 0.5}
    expected |= {"first": "2024-01-31", "last": "2024-03-01", "without_time": 1, "rated_again": 1}
    expected |= {"histogram": {"2": 1, "4": 2}, "categories": ["Drama", "War"]}
    assert {key: summary[key] for key in expected} == expected
    assert summary["sides"]["item"]["described"] == 1
    assert "categories" in summary["sides"]["item"]["attributes"]


def test_many_levels_are_binned():
    summary = summarize(Dataset([(n, "i", n) for n in range(101)]))
    assert list(summary["histogram"].values()) == [10] * 9 + [11]
    assert summary["first"] is None


def test_names_from_the_data_stay_text():
    console = Console(width=120)
    with console.capture() as shown:
        console.print(render(summarize(Dataset(RATINGS, items=ITEMS))))
    assert r"[red]\x1b" in shown.get()
    assert "2024-01-31 to 2024-03-01" in shown.get()
