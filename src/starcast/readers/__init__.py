"""Files to tables."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from starcast.data.dataset import Dataset, PairTable


def read_table(path: str | Path) -> pl.DataFrame:
    """One plain table, with text cells."""
    return pl.read_csv(path, infer_schema=False)


def _load(folder: Path, *endings: str) -> pl.DataFrame | None:
    if folder.is_file():
        return read_table(folder) if "ratings.csv" in endings else None
    path = next((p for p in sorted(folder.iterdir()) if p.name.endswith(endings)), None)
    if path is None or path.suffix == ".csv":
        return path and read_table(path)
    if "checkin" in path.name:
        rows = map(json.loads, path.read_text().splitlines())
        totals = [(r["business_id"], sum(r["checkin_info"].values())) for r in rows]
        return pl.DataFrame(totals, ["business_id", "checkins"], orient="row")
    table = pl.read_ndjson(path).drop("type", "text", strict=False)
    if "full_address" in table.columns:
        postcode = pl.col("full_address").str.extract(r"(\d{5})$")
        table = table.with_columns(postcode=postcode).drop("full_address")
    if "votes" in table.columns and "business_id" in table.columns:
        return table.with_columns(votes=pl.sum_horizontal(pl.col("votes").struct.unnest()) * 1.0)
    return table.unnest("votes", separator="_") if "votes" in table.columns else table


def _tables(path: str | Path) -> tuple[Any, Any, Any]:
    folder = Path(path)
    items, checkins = _load(folder, "items.csv", "business.json"), _load(folder, "checkin.json")
    if items is not None and checkins is not None:
        items = items.join(checkins, on="business_id", how="left", maintain_order="left")
        items = items.with_columns(pl.col("checkins").fill_null(0))
    main = _load(folder, "ratings.csv", "pairs.csv", "review.json")
    return main, _load(folder, "users.csv", "user.json"), items


def read(path: str | Path, *, users: Any = None, items: Any = None, **options: Any) -> Dataset:
    """Read ratings, with their user and item tables."""
    return Dataset(*_tables(path), **options)


def read_pairs(
    path: str | Path, *, users: Any = None, items: Any = None, **options: Any
) -> PairTable:
    """Read pairs to predict, with the tables that describe newcomers."""
    return PairTable(*_tables(path), **options)
