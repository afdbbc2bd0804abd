"""Tables of a few ratings, written out in full, for cases worked on paper."""

from datetime import datetime, timedelta

import polars as pl

import starcast


def dataset(text, users=None, items=None):
    """Ratings from 1 to 5 written as "user item stars [day]", parted by commas."""
    user, item, rating, *day = zip(*(row.split() for row in text.split(",")), strict=True)
    ratings = {"user": user, "item": item, "rating": [float(stars) for stars in rating]}
    if day:
        ratings["time"] = [datetime(2020, 1, 1) + timedelta(int(days)) for days in day[0]]
    tables = (table and pl.DataFrame(table) for table in (users, items))
    return starcast.Dataset(pl.DataFrame(ratings), *tables, scale=(1, 5))


def predict(fitted, text, **newcomers):
    """Predictions for pairs written as "user item", parted by commas."""
    tables = {side: pl.DataFrame(table) for side, table in newcomers.items()}
    pairs = [tuple(pair.split()) for pair in text.split(",")]
    return fitted.predict(pairs, **tables)["prediction"].to_list()
