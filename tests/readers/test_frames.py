"""Frames and Python values: columns, ids, times and attributes."""

import logging
import uuid
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import starcast
from starcast.data.dataset import Dataset, PairTable, as_id, entity_table
from starcast.errors import InputError

COLUMNS = {"userId": [7.0, 8.0, None], "movie": ["a", "b", "c"], "Stars": [4, 2, 3]}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_kind_of_frame_gives_the_same(kind, caplog):
    with caplog.at_level(logging.WARNING, "starcast"):
        data = Dataset(kind(COLUMNS))
    assert data.ratings.rows() == [("7", "a", 4), ("8", "b", 2)]
    assert data.scale == (2, 4)
    assert caplog.messages == data.notices and len(data.notices) == 1


def test_pandas_index_and_mixed_columns():
    frame = pd.DataFrame({"user": [7, "7", 7.0], "item": list("abc"), "rating": [1, "2", 3.5]})
    data = Dataset(frame.set_index("item"))
    assert data.ratings.rows() == [("7", "a", 1), ("7", "b", 2), ("7", "c", 3.5)]


@pytest.mark.parametrize("value", [7, "7", 7.0, np.int32(7), np.float32(7), b"7", Decimal(7)])
def test_one_id_in_any_type(value):
    assert as_id(value) == "7"
    assert PairTable([(value, "x")]).pairs.rows() == [("7", "x")]


def test_ids_that_floats_have_rounded_are_refused():
    with pytest.raises(InputError, match="floats too large"):
        PairTable(pd.DataFrame({"user": [2.0**60], "item": [1]}))


def test_no_pairs_are_an_empty_table():
    assert PairTable([]).pairs.schema == {"user": pl.String, "item": pl.String}


@pytest.mark.parametrize(
    ("names", "role", "winner"),
    [
        ("user item food_rating rating", "rating", "rating"),
        ("user item avg_rating user_rating", "rating", "user_rating"),
        ("user product product_id rating", "item", "product_id"),
        ("user_name customer_id item rating", "user", "customer_id"),
        ("user asin parent_asin rating", "item", "parent_asin"),
        ("User-ID ISBN Book-Rating", "item", "ISBN"),
        ("reviewerID asin overall reviewTime unixReviewTime", "time", "unixReviewTime"),
    ],
)
def test_the_best_name_wins(names, role, winner):
    assert Dataset({name: [3] for name in names.split()}).columns[role] == winner


def times(values, **options):
    frame = {"user": range(len(values)), "item": ["i"] * len(values), "date": values}
    return PairTable(frame, **options).pairs["time"].to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25 14:30:00",
        "2024-03-25T14:30:00.000Z",
        "2024-03-25T20:00:00+05:30",
        "2024-03-25 07:30:00 -0700",
        "2024/3/25 14:30",
        "25.03.2024 14:30",
        "3/25/24 2:30 PM",
        "March 25th, 2024 at 2:30 pm",
        "25-Mar-24 14:30",
        "Mon, 25 Mar 2024 14:30:00 GMT",
        "Mon Mar 25 14:30:00 +0000 2024",
        "2024-03-25 14:30:00.0 UTC",
        "3/25/2024 14:30",
        "2024/03/25 10:30:00 AM EDT",
        "Mon Mar 25 15:30:00 CET 2024",
        "1711377000",
        "1,711,377,000",
        1711377000,
        1711377000000,
        1711377000000000000,
        20240325143000,
        45376 + 14.5 / 24,
        pd.Timestamp("2024-03-25 23:30", tz="Asia/Tokyo"),
        np.datetime64("2024-03-25T14:30:00.000000000"),
    ],
)
def test_spellings_of_one_moment(spelling):
    assert times([spelling]) == [datetime(2024, 3, 25, 14, 30)]


@pytest.mark.parametrize("impossible", ["2023-02-30", "-5", "2024-01-02 25:00", "9999-12-31", "x"])
def test_impossible_times_become_missing(impossible):
    assert times([date(2024, 1, 2), impossible]) == [datetime(2024, 1, 2), None]


def test_one_row_settles_the_order_of_day_and_month():
    assert times(["01/02/2024", "13/02/2024"])[0] == datetime(2024, 2, 1)
    assert times(["01/02/2024", "02/13/2024"])[0] == datetime(2024, 1, 2)
    assert times(["01/02/2024"], date_order="mdy") == [datetime(2024, 1, 2)]
    for unsettled in (["01/02/2024"], ["13/02/2024", "02/13/2024"]):
        with pytest.raises(InputError, match="--date-order dmy"):
            times(unsettled)


def test_a_date_and_a_time_of_day_are_joined():
    pairs = PairTable([{"user": 1, "item": 2, "Date": "2024-03-25", "Time": "14:30"}]).pairs
    assert pairs["time"][0] == datetime(2024, 3, 25, 14, 30)


def test_a_duration_is_not_the_time():
    data = Dataset({"user": [1], "item": [2], "rating": [3], "delivery_time": [45]})
    assert "time" not in data.ratings


def test_a_slip_far_off_an_unknown_scale_is_pointed_out():
    rows = [(n, "i", stars) for n, stars in enumerate([1, 2, 3, 4, 5, 45])]
    assert "--scale" in Dataset(rows).notices[0]
    assert Dataset(rows, scale=(1, 5)).ratings.height == 5
    with pytest.raises(InputError, match="outside the scale"):
        Dataset(rows, scale=(0, 1))


@pytest.mark.parametrize(
    ("name", "cells", "shared", "values"),
    [
        ("Title", ["1984", " Dune "], "name", ["1984", "Dune"]),
        ("genres", ["A|B", "(no genres listed)"], "categories", [["A", "B"], []]),
        ("category", ["A, B", "['C, D']"], "categories", [["A", "B"], ["C, D"]]),
        ("zip", [85001, 1234], "postcode", ["85001", "1234"]),
        ("lng", ["-112,071", "999"], "longitude", [-112.071, None]),
        ("is_open", [1, 0], "open", [True, False]),
        ("average_rating", ["3.67", "0"], "published_mean", [3.67, None]),
        ("rating", ["PG", "R"], "rating", ["PG", "R"]),
        ("price", ["$1,200", "n/a"], "price", [1200, None]),
        ("weight", ["1.200,5", "2,5"], "weight", [1200.5, 2.5]),
        ("weight", ["1.200", "2,5"], "weight", [1200, 2.5]),
        ("weight", ["1.200", "3"], "weight", [1.2, 3]),
        ("review_count", ["1.200", "3"], "published_count", [1200, 3]),
        ("review_count", ["12.000", "3.000"], "published_count", [12, 3]),
        ("profit", ["(1,200.50)", "3-"], "profit", [-1200.5, -3]),
        ("city", ["San\xa0Jose\u0301", "Tempe"], "city", ["San José", "Tempe"]),
        ("branch", ["007", "12"], "branch", ["007", "12"]),
        ("MakerID", [10, 11], "MakerID", ["10", "11"]),
        ("vegan", ["TRUE", "no"], "vegan", [True, False]),
        ("tags", ["a|b", "c"], "tags", [["a", "b"], ["c"]]),
        ("tags", ["['a' 'b']", "[x, y]"], "tags", [["a", "b"], ["x", "y"]]),
        ("years", [[2019, 2020], None], "years", [["2019", "2020"], None]),
        ("built", ["2020-01-31", ""], "built", [datetime(2020, 1, 31), None]),
        ("size", [{"w": {"cm": 2}}, None], "size_w_cm", [2, None]),
    ],
)
def test_attributes_get_their_type_and_shared_name(name, cells, shared, values):
    for kind in (pd.DataFrame, pl.DataFrame):
        table = entity_table(kind({"id": [1, 2], name: cells}), "item")
        assert table.to_dict(as_series=False) == {"item": ["1", "2"], shared: values}
        assert entity_table(table, "item").equals(table)


def test_lists_are_never_evaluated(tmp_path):
    code = f"[open({str(tmp_path / 'proof')!r}, 'w')]"
    assert entity_table([{"item": 1, "tags": code}], "item").height == 1
    assert not (tmp_path / "proof").exists()


def test_the_join_is_reported_and_means_off_the_scale_are_dropped():
    users = [{"user": 1, "average_stars": 9}, {"user": 1, "average_stars": 2}, {"user": None}]
    data = Dataset([(n, "i", n) for n in (1, 2, 3)], users)
    assert data.users.rows() == [("1", None)]
    assert "describes 1 of the 3 users" in data.notices[-1]
    assert "repeated user id" in data.notices[-2]
    assert "3 ratings from 1 to 3" in repr(data)


def test_rows_of_units_and_totals_are_no_items(caplog):
    rows = [(None, None, "USD"), ("a", "Ann's", "2.5"), ("b", "Bo's", "3"), ("Total", None, "5.5")]
    table = entity_table(pl.DataFrame(rows, ["id", "name", "price"], orient="row"), "item")
    assert table.rows() == [("a", "Ann's", 2.5), ("b", "Bo's", 3)]
    assert "totals" in caplog.text


def test_a_late_row_with_the_other_order_is_noticed():
    with pytest.raises(InputError, match="month first"):
        times(["13/02/2024"] * 3001 + ["02/13/2024"])


def test_visitors_need_no_id():
    table = PairTable([(None, "b1"), ("ann", "b2")], user_optional=True)
    assert (table.pairs.rows(), table.notices) == ([(None, "b1"), ("ann", "b2")], [])


def test_a_pandas_period_is_its_first_moment():
    frame = pd.DataFrame({"user": [1], "item": [2], "rating": [3], "time": [pd.Period("2020-03")]})
    assert str(Dataset(frame).ratings["time"][0]) == "2020-03-01 00:00:00"


def test_a_table_that_describes_none_of_the_pairs_is_pointed_out():
    items = [{"item": "007", "price": 2}]
    assert "The pairs have '7', this table '007'" in PairTable([("u", 7)], items=items).notices[0]
    assert PairTable([("u", 7), ("u", "007")], items=items).notices == []


def test_types_that_only_pandas_has(tmp_path):
    users = pd.DataFrame({"user": [1, 2], "age": pd.cut([20, 50], [0, 30, 60])})
    ratings = pd.DataFrame({"user": [1, 2], "item": 3, "rating": [4, 5]})
    assert Dataset(ratings, users).users["age"].n_unique() == 2
    users.astype({"age": "interval"}).to_parquet(tmp_path / "users.parquet")
    ratings.to_parquet(tmp_path / "ratings.parquet")
    assert starcast.read(tmp_path).users["age_right"].to_list() == [30, 60]
    ratings.assign(time=pd.Period("2020-03")).to_parquet(tmp_path / "ratings.parquet")
    with pytest.raises(InputError, match="'time' has the type pandas"):
        starcast.read(tmp_path)


def test_a_uuid_is_one_id_in_arrow_and_as_text():
    ids = pa.array([uuid.UUID(int=2**127 + 5).bytes], pa.uuid())
    assert PairTable(pa.table({"user": ids, "item": [1]})).pairs["user"][0] == str(ids[0].as_py())


def test_binary_ids_stay_apart():
    frame = pd.DataFrame({"user": [b"\xfe", b"\xff", b"ann", None], "item": 1})
    assert PairTable(frame).pairs["user"].to_list() == ["fe", "ff", "ann", None]
