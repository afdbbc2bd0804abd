"""`starcast inspect` and `starcast generate`."""

from pathlib import Path
from typing import Annotated

from starcast.cli.options import AS_FOUND, Data, Json, Reading, Seed, flag, option
from starcast.cli.printing import print_json
from starcast.reporting import filtered, notice
from starcast.terminal import show


def inspect(data: Data, /, *, json: Json = False, reading: Reading = AS_FOUND) -> None:
    """Show how the data is read, and what each column is used for.

    Examples:
      starcast inspect city
      starcast inspect export.csv --user-column Customer --scale 0,10 --json
    """
    from starcast.inspection import render, summarize

    with filtered(lambda _: json):  # The page for people lists the notices itself.
        summary = summarize(reading.read(data))
    if json:
        print_json(summary)
    else:
        show(render(summary))


def generate(
    *,
    ratings: Annotated[int, option("How many ratings to train on.", "N")],
    output: Annotated[Path, option("A new or empty folder.", "FOLDER", name=("--output", "-o"))],
    seed: Seed = 0,
    text: Annotated[bool, flag("Add invented review text.")] = False,
    parquet: Annotated[bool, flag("Write Parquet parts instead of Yelp's JSON.")] = False,
    user_count: Annotated[int | None, option("Fix the number of users.", "N")] = None,
    item_count: Annotated[int | None, option("Fix the number of items.", "N")] = None,
) -> None:
    """Write an invented city's ratings, in Yelp's file layout.

    The folder also gets test/, the pairs and newcomers of the next three months, and answers.csv.

    Examples:
      starcast generate --ratings 5000 -o city
      starcast generate --ratings 100_000_000 --parquet --user-count 1_000_000 -o big
    """
    from starcast import generator

    generator.generate(
        output, ratings, seed, text, parquet=parquet, user_count=user_count, item_count=item_count
    )
    notice(f"Wrote {ratings:,} invented ratings to {output}, and pairs to {output / 'test'}.")
