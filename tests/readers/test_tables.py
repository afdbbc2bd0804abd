"""One ratings table, saved in the many ways that people save it."""

import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from starcast.errors import InputError
from starcast.readers import read, read_answers, read_pairs, read_table

CSV = "user,item,rating,date\n007,café,4.5,2024-01-31\n7,NA,2,2024-02-01\nNan,café,1,2023-12-25\n"
ROWS = [
    ("007", "café", 4.5, datetime(2024, 1, 31)),
    ("7", "NA", 2.0, datetime(2024, 2, 1)),
    ("Nan", "café", 1.0, datetime(2023, 12, 25)),
]
RECORDS = [{"user": u, "item": i, "rating": r, "date": str(t)} for u, i, r, t in ROWS]


def told(data, *words):
    return any(all(word in notice for word in words) for notice in data.notices)


SAVED_AS = {
    "plain": CSV,
    "windows": "\ufeff" + CSV.replace("\n", "\r\n").rstrip(),
    "old mac": CSV.replace("\n", "\r"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "spaces": CSV.replace(",", " "),
    "continental": CSV.replace(",", ";").replace("4.5", "4,5"),
    "separator line": "sep=;\n" + CSV.replace(",", ";"),
    "padded": CSV.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CSV.split()),
    "trailing separator": CSV.replace("\n", ",\n"),
    "trailing separator below the header": CSV.replace("\n", ",\n").replace("date,", "date"),
    "title": "Product ratings by customer\nDate,3 May 2024\n\n" + CSV,
    "gaps": CSV.replace("\n7,", "\n\n,,,\n  \n7,") + ",,,\n\n",
    "totals": CSV + "Total,,7.5,\n",
    "stacked": CSV + CSV,
    "other names": CSV.replace("user,item,rating,date", "Customer ID,productId,STARS ,rated_at"),
    "wrapped": CSV.replace("café", r"b'caf\xc3\xa9'").replace("2024-01-31", "b'2024-01-31'"),
    "no header": CSV.partition("\n")[2],
    "json lines": "\n\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "python records": "\n".join(map(repr, RECORDS)),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_same_rows_however_saved(save, way):
    assert read(save("export.txt", SAVED_AS[way])).ratings.rows() == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_same_rows_in_any_usual_encoding(save, encoding):
    assert read(save("a.csv", CSV, encoding)).ratings.rows() == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_json_as_windows_saves_it(save, encoding):
    assert read(save("a.json", SAVED_AS["json lines"], encoding)).ratings.rows() == ROWS


def test_workbook_with_a_title_and_sheets_of_notes_and_items(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Ask the front desk")
        sheet = book.add_worksheet("2024")
        sheet.write(0, 1, "Feedback")
        for number, row in enumerate([("Customer", "Product", "Score", "Date"), *ROWS], 2):
            sheet.write_row(number, 1, row)
        products = book.add_worksheet("Products")
        for number, row in enumerate([("Product", "Price"), ("café", 2.5), ("NA", 3)]):
            products.write_row(number, 0, row)
    data = read(tmp_path / "shop.xlsx")
    assert data.ratings.rows() == ROWS
    assert data.items.rows() == [("café", 2.5), ("NA", 3.0)]


def test_workbook_errors_name_the_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("user", "item", "rating"), (1, 2, 3), (1, 3, "good")], 3):
            sheet.write_row(number, 0, row)
    with pytest.raises(InputError, match=r"shop\.xlsx, row 6: the rating 'good'"):
        read(tmp_path / "shop.xlsx")


@pytest.mark.parametrize("tag", [b"<dimension ", b"<undeclared "])
def test_a_stray_cell_far_away_is_refused(tmp_path, tag):
    written = io.BytesIO()
    with xlsxwriter.Workbook(written) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user", "item", "rating"])
        sheet.write("AF1000000", "x")
    with zipfile.ZipFile(written) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"<dimension ", tag))
    with pytest.raises(InputError, match="reaches AF1000000, past the limit"):
        read(tmp_path / "a.xlsx")


def test_parquet_partitions_keep_their_column(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "ratings", partition_by="date")
    assert sorted(read(tmp_path).ratings.rows()) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV + "u,i,superb,2024-01-01\n", r"a\.csv, line 5: the rating 'superb'"),
        ("a.csv", CSV + "\nu,i,inf,2024-01-01\n", "line 6: the rating 'inf'"),
        ("a.csv", CSV + '"u\nv",i,3,\nu,i,x,\n', "line 7: the rating 'x'"),
        ("a.csv", CSV + "u,Beer, Wine,3,2024-01-01\n", "line 5: a ragged row, with 5 fields"),
        ("a.csv", CSV + "u,i,3\n", "line 5: a ragged row, with 3 fields"),
        ("a.csv", CSV + "u,i,3\nu,i,3,4,5\n", "line 5: a ragged row"),
        ("a.csv", CSV + 'u,i,3,"2024\nv,i,3,2024\n', "line 5: a quote is misplaced"),
        ("a.csv", "user,item,rating\n", "no usable ratings"),
        ("a.csv", "", "empty"),
        ("a.csv", "user,item,mark\na,b,3\n", "no rating column.*--rating-column"),
        ("a.csv", "user,item,stars,score\na,b,3,4\n", "'stars', 'score'.*--rating-column"),
        ("a.csv", "user,item,rating,rating\na,b,3,4\n", "several columns"),
        ("a.csv", "user,item,rating,date\na,b,3,Tuesday\n", "cannot read 'Tuesday'"),
        ("a.csv", "1,4,80512\n2,5,80513\n", "no header"),
        ("a.csv", "<!DOCTYPE html><p>Sign in", "web page"),
        ("a.json", json.dumps(RECORDS[0]) + '\n\n{"user": "a', r"a\.json, line 3: truncated"),
        ("a.json", json.dumps(RECORDS)[:-9], "truncated"),
        ("a.json", json.dumps({"ratings": RECORDS}, indent=1), "one JSON record a line"),
        ("a.json", '{"user": {"0": "a"}, "item": {"0": "b"}, "rating": {"0": 3}}', "orient="),
        ("a.parquet", b"PAR1\x15\x00", "damaged Parquet"),
    ],
)
def test_errors_name_the_cause(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read(save(name, content))


@pytest.mark.parametrize(
    ("cell", "item"),
    [(r'"The \"Pit\", \\"', 'The "Pit", \\'), (r'"C:\"', "C:\\"), (r'"a\""b"', r"a\"b")],
)
def test_quotes_may_be_escaped_with_backslashes(save, cell, item):
    assert read(save("a.csv", f"user,item,rating\nu,{cell},3\n")).ratings.rows() == [("u", item, 3)]


def test_a_missing_path_offers_the_nearest(save, tmp_path):
    save("ratings.csv", CSV)
    with pytest.raises(InputError, match=r"does not exist.*'ratings\.csv'"):
        read(tmp_path / "rating.csv")


def test_rows_set_aside_are_counted(save):
    rows = "u,i,,\nu,j,NaN,\n,i,3,\n#NAME?,i,3,\nu,1.23457E+12,3,\n7,NA,2,2024-02-01\n"
    data = read(save("a.csv", CSV + rows + "7,NA,2,2024-02-30\n"))
    assert data.ratings.rows() == [*ROWS, ("7", "NA", 2.0, None)]
    assert told(data, "2 rows", "rating") and told(data, "3 rows", "spreadsheet")
    assert told(data, "1 duplicate") and told(data, "1 impossible", "2024-02-30")


def test_ids_saved_as_floats_match_their_table_only_if_all_are(save):
    data = read(save("a.csv", "user,item,rating\n7.0,42.0,1\n8.0,42,2\n"))
    assert data.ratings.rows() == [("7", "42.0", 1), ("8", "42", 2)]


def test_ids_with_thousands_marks_are_kept_and_pointed_out(save):
    data = read(save("a.csv", 'user,item,rating\n7,"8,366",1\n8,42,2\n'))
    assert data.ratings["item"].to_list() == ["8,366", "42"]
    assert told(data, "'8,366'", "thousands")


def test_named_columns_find_their_header_below_a_title(save):
    path = save("a.csv", "Umfrage,2024\nKunde,Ware,Note,Datum\nk,w,2,01.02.2024\n")
    names = {"user": "kunde", "item": "Ware", "rating": "Note", "time": "Datum"}
    data = read(path, columns=names, date_order="dmy", scale=(1, 6))
    assert data.ratings.rows() == [("k", "w", 2, datetime(2024, 2, 1))]
    assert data.scale == (1, 6)


def test_a_time_that_only_later_records_have_is_found(save):
    records = [{"user": n, "item": "i", "rating": 3} for n in range(300)]
    data = read(save("a.jsonl", [*records, RECORDS[0]]))
    assert data.ratings["time"].to_list() == [None] * 300 + [ROWS[0][3]]


def test_line_numbers_hold_across_blocks(save):
    rows = "".join(f"{'u' * 990}{n},i,3\n" for n in range(9000))
    with pytest.raises(InputError, match="line 9003: the rating 'x'"):
        read(save("a.csv", f'user,item,rating\n{rows}"u",i,3\nu,i,x\n'))


def test_no_row_of_pairs_is_dropped_or_moved(save):
    table = read_pairs(save("p.csv", "review_id,user,item\nr1,b,i\nr2,#NAME?,\n,,\nr1,b,i\n\n"))
    assert table.pairs.rows() == [
        ("b", "i", "r1"),
        (None, None, "r2"),
        (None,) * 3,
        ("b", "i", "r1"),
    ]


def test_pairs_without_a_header_keep_their_first_row(save):
    assert read_pairs(save("p.csv", "1,20\n2,30\n")).pairs.rows() == [("1", "20"), ("2", "30")]


def test_pairs_of_items_alone_need_permission(save):
    path = save("p.csv", "item\nb1\nb2\n")
    assert read_pairs(path, user_optional=True).pairs.rows() == [(None, "b1"), (None, "b2")]
    with pytest.raises(InputError, match="no user column"):
        read_pairs(path)


def test_plain_tables_have_text_cells(save):
    table = read_table(save("s.csv", "Key;Guess\r\n007;3\r\n8;\r\n"))
    assert table.to_dict(as_series=False) == {"Key": ["007", "8"], "Guess": ["3", None]}


def test_answers_keep_repeats_and_refuse_gaps(save):
    assert read_answers(save("a.csv", "review_id,stars\nr,4\nr,4\n")).rows() == [("r", 4)] * 2
    with pytest.raises(InputError, match="line 3: the rating is empty"):
        read_answers(save("b.csv", "user,item,rating\na,b,4\na,c,\n"))


def test_an_old_excel_workbook(save):
    path = Path(__file__).with_name("old.xls")  # Two sheets of invented rows.
    data = read(path)
    assert data.ratings.rows() == [
        ("Zoë", "7", 4.5, datetime(2020, 2, 3)),
        ("007", "123456789012", 2, datetime(2021, 12, 25, 20, 30)),
    ]
    assert data.items.rows() == [("7", "Café Sept", True), ("123456789012", "Long", False)]
    with pytest.raises(InputError, match="damaged"):
        read(save("cut.xls", path.read_bytes()[:2000]))
