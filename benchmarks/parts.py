"""What each part of `auto` is worth: the validation error without it. No test answer is read.

python benchmarks/parts.py SETS
"""

import argparse
from pathlib import Path

import polars as pl
from measure import table

import starcast

SPLITS = {"yelp-replay": "time", "movietweetings": "time", "xwines": "time", "ml-100k-u1": "random"}
SETTINGS = {
    "The correction": {"correction": False},
    "Factors": {"rank": 0},
    "Who rated what": {"who_rated_what": 0},
    "The ordered probit": {"ordinal": False},
    "Drift and mood": {"time_effects": False},
}
COLUMNS = {
    "All attributes": ["^.*$"],
    "Published averages": ["published_mean"],
    "Names": ["name"],
    "Categories": ["categories"],
    "Location": ["latitude", "longitude", "postcode", "city", "state"],
    "Check-ins": ["checkins"],
    "Users' votes": ["^votes_.*$"],
}


def errors(folder, split):
    """The whole model's error, then what it gains by each part that the data has."""

    def error(data, **settings):
        options = {"folds": 2} if split == "random" else {}
        models = {"auto": starcast.Auto(**settings)}
        result = starcast.evaluate(data, models, split=split, ranking=False, **options)
        return next(m["rmse"] for m in result.to_dict()["models"] if m["name"] == "auto")

    data = starcast.read(folder)
    whole = error(data)
    found = [error(data, **settings) for settings in SETTINGS.values()]
    for columns in COLUMNS.values():
        tables = data.users, data.items
        fewer = [t.select(t.columns[0], pl.exclude(t.columns[0], *columns)) for t in tables]
        is_same = all(a.width == b.width for a, b in zip(tables, fewer, strict=True))
        found.append(whole if is_same else error(starcast.Dataset(data.ratings, *fewer)))
    return [f"{whole:.4f}", *("" if e == whole else f"{e - whole:+.4f}" for e in found)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder with bench/")
    benches = parser.parse_args().sets / "bench"
    columns = [errors(benches / name / "train", split) for name, split in SPLITS.items()]
    rows = zip(["Nothing: the whole model", *SETTINGS, *COLUMNS], *columns, strict=True)
    print(table(["Without", *(f"`{name}`" for name in SPLITS)], rows))


if __name__ == "__main__":
    main()
