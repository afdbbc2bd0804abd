"""Writes result tables a frame at a time: to a file by its ending, a pipe or a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from starcast.errors import InputError, import_extra
from starcast.files import check_writable, replacing, writing
from starcast.terminal import show, table

MOST_XLSX_ROWS = 1_048_575  # A worksheet, less the header.
MOST_TERMINAL_ROWS = 200

_FORMULA = r"^(\s*[=+\-@\uFF1D\uFF0B\uFF0D\uFF20]|[\t\r\n])"  # Full-width signs count too.
_PLAIN = r"^[\p{L}\p{N}_.\-]+$"

Frames = Iterable[pl.DataFrame]


def check_destination(path: str | Path | None) -> None:
    """Refuse an output that cannot be written, before its rows are computed."""
    if path is not None:
        check_writable(path)
        if _writer(Path(path)) is _write_xlsx:
            import_extra("xlsxwriter", "xlsx")


def write(frames: pl.DataFrame | Frames, path: str | Path | None = None) -> None:
    """Write one or more frames with the same columns. With no `path`, they go to stdout."""
    frames = [frames] if isinstance(frames, pl.DataFrame) else frames
    if path is not None:
        check_destination(path)
        with replacing(path) as draft, draft.open("wb") as file:
            _writer(Path(path))(frames, file)
    elif sys.stdout.isatty():
        _show(frames)
    else:
        with writing("the output"):
            _write_csv(frames, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _writer(path: Path) -> Callable[[Frames, IO[bytes]], None]:
    ending = path.suffix.lower()
    if ending == ".csv" or (path.exists() and not ending):  # Such as /dev/stdout.
        return _write_csv
    if ending in (".parquet", ".xlsx"):
        return _write_parquet if ending == ".parquet" else _write_xlsx
    raise InputError(f"Cannot tell what to write to {path}. End it in .csv, .parquet or .xlsx.")


def _as_text(text: pl.Expr) -> pl.Expr:
    """A leading apostrophe makes a spreadsheet show a cell instead of running it."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN)
    return pl.when(runs).then("'" + text).otherwise(text).name.keep()


def _write_csv(frames: Frames, file: IO[bytes]) -> None:
    for number, frame in enumerate(frames):
        safe = frame.with_columns(_as_text(pl.col(pl.String)))
        if not number:
            header = pl.Series(frame.columns).to_frame().select(_as_text(pl.first())).transpose()
            _write_rows(header, file)
        for rows in safe.iter_slices(100_000):
            _write_rows(rows, file)


def _write_rows(rows: pl.DataFrame, file: IO[bytes]) -> None:
    """Python does the writing, so that a full disk or a closed pipe has its usual error."""
    rest = memoryview(rows.write_csv(include_header=False).encode())
    while rest:  # Under PYTHONUNBUFFERED, stdout may take only a part, and say so by its count.
        rest = rest[file.write(rest) :]


def _write_parquet(frames: Frames, file: IO[bytes]) -> None:
    """Polars pulls its input from other threads, so the frames wait on disk, not in memory."""
    import tempfile

    beside = Path(file.name).parent
    with tempfile.TemporaryDirectory(prefix=".parts", dir=beside) as folder:
        parts = []
        try:
            for number, frame in enumerate(frames):
                parts.append(Path(folder, f"{number}.parquet"))
                frame.write_parquet(parts[-1], compression="lz4", statistics=False)
            pl.scan_parquet(parts, glob=False, low_memory=True).sink_parquet(file)
        except pl.exceptions.ComputeError as error:
            if "os error" not in str(error):
                raise
            raise OSError(str(error)) from error


def _write_xlsx(frames: Frames, file: IO[bytes]) -> None:
    import tempfile

    xlsxwriter = import_extra("xlsxwriter", "xlsx")
    held = list(_at_most(frames, MOST_XLSX_ROWS))  # Refused before any row is written.
    with tempfile.TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch})
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # Never a formula or a link.
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, held[0].width - 1, 16)
        rows = chain([held[0].columns], *(frame.fill_nan(None).iter_rows() for frame in held))
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _at_most(frames: Frames, rows: int) -> Iterator[pl.DataFrame]:
    total = 0
    for frame in frames:
        if (total := total + len(frame)) > rows:
            raise InputError(f"A worksheet holds {rows:,} rows. Write .csv or .parquet instead.")
        yield frame


def _show(frames: Frames) -> None:
    shown, total = [], 0
    for frame in frames:
        shown.append(frame.head(max(MOST_TERMINAL_ROWS - total, 0)))
        total += len(frame)
    top = pl.concat(shown)
    if len(top):  # Room is scarce, and one person's list need not repeat who they are.
        is_one_list = {"user", "rank"} <= {*top.columns} and top["user"].n_unique() == 1
        top = top.select(c for c in top if c.count() and not (is_one_list and c.name == "user"))
    numbers = [place for place, dtype in enumerate(top.dtypes) if dtype.is_numeric()]
    show(table(top.columns, [list(map(_cell, row)) for row in top.rows()], numbers))
    if total > len(top):
        show(f"The first {len(top)} of {total:,} rows. Use -o FILE or a pipe for them all.")


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:z.2f}" if isinstance(value, float) else str(value)
