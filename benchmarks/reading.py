"""Reading a Yelp folder of the current release's size, and refusing input past the limits.

    python benchmarks/reading.py [--folder BIG] [--ratings N] [--fit] [--only speed|limits]

The folder is generated, with review text, unless it already exists. Seven million reviews need
5 GB of disk. pandas reads the same four files in chunks and keeps the same review columns.
"""

import argparse
import gzip
import io
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import xlsxwriter
from measure import STARCAST, run, table

MEMORY_CAP = 2 * 2**30
WITH_STARCAST = "import starcast, sys; print(starcast.read(sys.argv[1]).ratings.height)"
WITH_PANDAS = """
import sys
from pathlib import Path
import pandas as pd

def read(kind, dropped):
    (path,) = Path(sys.argv[1]).glob(f"*{kind}.json")
    chunks = pd.read_json(path, lines=True, chunksize=100_000)
    return pd.concat(chunk.drop(columns=dropped, errors="ignore") for chunk in chunks)

reviews = read("review", ["text", "review_id", "type"])
others = [read(kind, ["friends", "type"]) for kind in ("user", "business", "checkin")]
print(len(reviews))
"""


def speed(folder: Path, ratings: int, fit: bool, scratch: Path) -> str:
    if not folder.exists():
        run(*STARCAST, "generate", "--ratings", ratings, "--text", "-o", folder)
    gigabytes = sum(path.stat().st_size for path in folder.glob("*.json")) / 1e9
    # pandas goes first, so the files are in the page cache for both or for neither.
    runs = {
        "pandas.read_json in chunks": run(sys.executable, "-c", WITH_PANDAS, folder),
        "starcast.read": run(sys.executable, "-c", WITH_STARCAST, folder),
    }
    slow = next(iter(runs.values())).seconds
    rows = [
        (
            name,
            f"{int(r.output):,}",
            f"{r.seconds:.1f}",
            f"{slow / r.seconds:.1f}x",
            f"{r.megabytes:,.0f}",
        )
        for name, r in runs.items()
    ]
    if fit:
        done = run(*STARCAST, "fit", folder, "-o", scratch / "big.starcast")
        rows.append(
            ("starcast fit, with reading", "", f"{done.seconds:.1f}", "", f"{done.megabytes:,.0f}")
        )
    return table([f"{gigabytes:.1f} GB of JSON", "Reviews", "Seconds", "Speed", "Peak MB"], rows)


def zipped(name: str, content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def oversized(folder: Path) -> dict[str, Path]:
    """One file past each limit."""
    header = b"user,item,rating\n"
    rows = header + b"a,b,5\n" * 200
    nested = rows
    for _ in range(50):
        nested = gzip.compress(nested)
    crowd = io.BytesIO()
    with tarfile.open(fileobj=crowd, mode="w:gz", compresslevel=1) as archive:
        for number in range(60_000):
            archive.addfile(tarfile.TarInfo(f"{number}.jpg"))
    far = io.BytesIO()
    with xlsxwriter.Workbook(far) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "user")
        sheet.write("XFD1048576", "stray")
    contents = {
        "100 GB in a gzip": ("bomb.csv.gz", gzip.compress(b"a,b,5\n" * 10**7) * 1700),
        "50 layers of archive": ("nested.csv.gz", nested),
        "60,000 members": ("crowd.tgz", crowd.getvalue()),
        "A CSV line of 200 MB": ("line.csv", header + b"a" * 200_000_000),
        "A JSON line of 200 MB": ("line.json", b'{"user": "' + b"a" * 200_000_000),
        "A JSON array of 200 MB": ("array.json", b"[" + b'{"user": "a"},' * 15_000_000),
        "A quoted field of 200 MB": ("field.csv", rows + b'a,"' + b"text\n" * 40_000_000),
        "A million columns": ("wide.csv", b"a," * 1_000_000),
        "500 MB of zeros in a zip": ("bomb.zip", zipped("ratings.csv", bytes(500_000_000))),
        "500 MB in a small workbook": ("bomb.xlsx", zipped("xl/workbook.xml", bytes(500_000_000))),
        "A sheet of 17 billion cells": ("far.xlsx", far.getvalue()),
    }
    for name, content in contents.values():
        (folder / name).write_bytes(content)
    return {label: folder / name for label, (name, _) in contents.items()}


def limits(scratch: Path) -> str:
    rows = []
    for label, path in oversized(scratch).items():
        start = time.perf_counter()
        done = subprocess.run(
            [*STARCAST, "inspect", path],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        refused = done.returncode == 2 and "limit" in done.stderr
        outcome = "refused" if refused else f"NOT REFUSED: {done.stderr.strip()[-100:]!r}"
        rows.append((label, outcome, f"{time.perf_counter() - start:.1f}"))
    return table(["Input, under a 2 GB memory cap", "Outcome", "Seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where the generated folder is, or is to be")
    parser.add_argument("--ratings", type=int, default=7_000_000)
    parser.add_argument("--fit", action="store_true", help="also fit the default model")
    parser.add_argument("--only", choices=["speed", "limits"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if options.only != "limits":
            folder = options.folder or scratch / "yelp"
            print(speed(folder, options.ratings, options.fit, scratch), end="\n\n")
        if options.only != "speed":
            print(limits(scratch))


if __name__ == "__main__":
    main()
