"""Predicting a piece at a time gives what predicting all at once does."""

import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import starcast
from starcast import streaming
from starcast.cluster import pieces
from starcast.readers import read_pairs
from starcast.readers.archives import Workspace
from starcast.readers.search import Search


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(streaming, "PIECE_ROWS", 100)


@pytest.fixture(scope="module")
def model(city):
    return starcast.fit(city, starcast.Bayes(effort=0.1))


@pytest.fixture(scope="module")
def pairs(city_folder):
    return read_pairs(city_folder / "test").pairs.select("user", "item")


def in_parts(frame, folder, ending, rows=70):
    for number, part in enumerate(frame.iter_slices(rows)):
        write = {"csv": part.write_csv, "parquet": part.write_parquet, "json": part.write_ndjson}
        write[ending](folder / f"part-{number}.{ending}")
    return folder


@pytest.mark.parametrize("ending", ["csv", "parquet", "json"])
def test_pieces_add_up_to_the_whole(model, pairs, city_folder, ending, tmp_path):
    rows = pl.concat([pairs, pl.DataFrame({"user": [None, "u1"], "item": ["b1", None]}), pairs])
    newcomers = read_pairs(city_folder / "test")
    tables = {"users": newcomers.users, "items": newcomers.items}
    folder = in_parts(rows, tmp_path, ending)
    frames = list(streaming.predict(model, folder, probabilities=True, **tables))
    assert len(frames) > 2
    assert max(map(len, frames)) < 300
    assert_frame_equal(pl.concat(frames), model.predict(rows, probabilities=True, **tables))


def test_the_tables_beside_the_pairs_describe_newcomers(model, city_folder):
    whole = model.predict(read_pairs(city_folder / "test"))
    assert_frame_equal(pl.concat(streaming.predict(model, city_folder / "test")), whole)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_no_pairs_give_one_empty_frame(model, pairs, ending, tmp_path):
    path = tmp_path / f"pairs.{ending}"
    getattr(pairs.clear(), f"write_{ending}")(path)
    [frame] = streaming.predict(model, path)
    assert (frame.columns, len(frame)) == (["user", "item", "prediction", "segment"], 0)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_late_row_settles_the_order_of_dates(model, spelling, tmp_path):
    days = [datetime.date(2011, 2, 9)] * 499 + [datetime.date(2011, 2, 25)]
    rows = pl.DataFrame({"user": "u1", "item": "b1", "date": days})
    in_parts(rows.with_columns(pl.col("date").dt.strftime(spelling)), tmp_path, "csv")
    assert_frame_equal(pl.concat(streaming.predict(model, tmp_path)), model.predict(rows))


def test_dates_that_no_row_settles_are_refused(model, tmp_path):
    rows = pl.DataFrame({"user": "u1", "item": "b1", "date": ["09/02/2011"] * 500})
    with pytest.raises(starcast.InputError, match=r"part-0\.csv, line 2.*--date-order"):
        list(streaming.predict(model, in_parts(rows, tmp_path, "csv")))


def test_a_bad_row_is_located_in_its_file(model, tmp_path):
    users = [1.0] * 450 + [2.0**60]
    pl.DataFrame({"user": users, "item": "b1"}).write_parquet(tmp_path / "pairs.parquet")
    with pytest.raises(starcast.InputError, match=r"pairs\.parquet, row 451"):
        list(streaming.predict(model, tmp_path))


def test_own_ratings_belong_to_one_user_across_pieces(model, tmp_path):
    path, rated = tmp_path / "pairs.parquet", {"b2": 1}
    items = pl.DataFrame({"item": ["b1", "b3"] * 100})
    items.write_parquet(path)
    streamed = pl.concat(streaming.predict(model, path, rated=rated))
    assert_frame_equal(streamed, model.predict(items, rated=rated))
    items.with_columns(user=pl.Series(["u1"] * 100 + ["u2"] * 100)).write_parquet(path)
    with pytest.raises(starcast.InputError, match="one person"):
        list(streaming.predict(model, path, rated=rated))


@pytest.mark.parametrize(("rows", "most"), [(1, 5), (7, None), (40, None), (1000, None)])
def test_pieces_are_even_and_hold_each_row_once(rows, most, tmp_path):
    numbers = iter(range(100))
    for number, height in enumerate([0, 3, 61, 0, 1, 35]):
        column = pl.Series("n", [next(numbers) for _ in range(height)], pl.Int64)
        column.to_frame().write_parquet(tmp_path / f"part-{number}.parquet")
    with Workspace() as space:
        cut = pieces.cut(Search(tmp_path, None, space).tables, rows, most)
    read = [[n for part in piece for n in next(part.batches(["n"]))["n"]] for piece in cut]
    assert [n for piece in read for n in piece] == list(range(100))
    assert len(read) == (most or -(-100 // rows))
    assert max(map(len, read)) - min(map(len, read)) <= 1
