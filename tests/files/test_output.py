import csv
import resource
import stat
import sys
import zipfile
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

from starcast import InputError, output

ROWS = pl.DataFrame({"user": ["007", "-a_b", None, 'é,"x"'], "prediction": [1 / 3, -2.0, 5, 4]})
READERS = {
    "csv": lambda path: pl.read_csv(path, schema=ROWS.schema),
    "parquet": pl.read_parquet,
    "xlsx": pl.read_excel,
}
FORMULAS = ["=1+1", "+1 2", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "{=1}", "\uff1d1"]


@pytest.fixture(params=READERS)
def path(request, tmp_path):
    return tmp_path / f"out [1].{request.param}"


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_frames_are_written_in_order(path):
    frames = [ROWS.clear(), *(ROWS.with_columns(pl.col("prediction") + n) for n in range(12))]
    output.write(iter(frames), path)
    back = READERS[path.suffix[1:]](path.read_bytes())
    assert back["user"].equals(pl.concat(frames)["user"])
    assert np.allclose(back["prediction"], pl.concat(frames)["prediction"], 1e-15, 0)
    assert list(path.parent.iterdir()) == [path]


def test_an_interrupt_leaves_the_earlier_file(path):
    def frames():
        yield ROWS
        raise KeyboardInterrupt

    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        output.write(frames(), path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("earlier", [path])


def test_a_full_disk_leaves_the_earlier_file(path):
    noise = pl.DataFrame({"prediction": np.random.default_rng(0).random(10_000)})
    path.write_text("earlier")
    with pytest.raises(InputError, match="Free some space"), full_disk():
        output.write([noise, noise + 1, noise + 2, noise + 3], path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("earlier", [path])


def test_replacing_keeps_permissions_and_links(tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    output.write(ROWS, link)
    assert link.is_symlink()
    assert private.read_text().startswith("user,")
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_csv_escapes_formulas_but_not_plain_ids(tmp_path):
    plain, formulas = ["-sC_6.z", "--", "-1", "a=b", "Café", "{=1}"], set(FORMULAS) - {"{=1}"}
    output.write(pl.DataFrame({"=head": [*plain, *formulas]}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=head", *plain, *(f"'{formula}" for formula in formulas)]


def test_xlsx_holds_neither_formulas_nor_links(tmp_path):
    output.write(pl.DataFrame({"name": [*FORMULAS, "http://a.example"]}), tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet
    assert "hyperlink" not in sheet
    assert ">=1+1<" in sheet


def test_too_many_rows_for_a_worksheet_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.parquet instead"):
        output.write(pl.DataFrame({"n": np.arange(2**20)}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "cause"), [("out.json", "End it in"), ("no/out.csv", "no folder"), (".", "a folder")]
)
def test_bad_destinations_name_the_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        output.check_destination(tmp_path / name)


def test_a_pipe_gets_csv(capsys):
    output.write([ROWS[:1], ROWS[1:2]])
    assert capsys.readouterr().out == "user,prediction\n007,0.3333333333333333\n-a_b,-2.0\n"


def test_a_terminal_gets_a_short_table_of_inert_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    output.write([pl.DataFrame({"name": ["[red]x\x1b[2J"], "stars": [1 / 3]})] * 250)
    shown = capsys.readouterr().out
    assert shown.count(r"[red]x\x1b[2J") == shown.count("0.33") == 200
    assert "first 200 of 250 rows" in shown


@pytest.mark.parametrize("width", [30, 60])
def test_a_narrow_terminal_keeps_ids_and_figures_whole(capsys, monkeypatch, width):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    row = {"user": "U" * 22, "item": "-" + "x" * 21, "rank": 1, "name": "The Blue Heron " * 3}
    output.write(pl.DataFrame([row | {"p_1": 0.25, "p_2": 0.75}]))
    shown = capsys.readouterr().out
    assert all(text in shown for text in (row["item"], "Heron", "0.25", "0.75"))
