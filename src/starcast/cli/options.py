"""Options that several commands share, and what they do with them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from starcast.errors import InputError
from starcast.files import check_writable

if TYPE_CHECKING:
    import polars as pl

    from starcast.data.dataset import Dataset
    from starcast.predictor import Predictor


def option(help: str, metavar: str | None = None, **more: Any) -> Parameter:
    return Parameter(help=help, metavar=metavar, **more)


def flag(help: str, **more: Any) -> Parameter:
    return Parameter(help=help, show_default=False, **more)


def id_option(help: str, metavar: str = "ID") -> Parameter:
    """An option whose value may begin with a hyphen."""
    return option(help, metavar, allow_leading_hyphen=True)


_READING = Group("Reading the data", sort_key=1)
_OUTPUT = ("--output", "-o")

Data = Annotated[Path, option("Ratings: a file, a folder or an archive.")]
ModelFile = Annotated[Path, option("A model file from `starcast fit`.")]
NewModelFile = Annotated[Path, option("The model file to write.", "FILE", name=_OUTPUT)]
Output = Annotated[
    Path | None,
    option("A .csv, .parquet or .xlsx file; else a table, or CSV in a pipe.", "FILE", name=_OUTPUT),
]
Json = Annotated[bool, flag("Print JSON.")]
Html = Annotated[Path | None, option("Also write a report that opens offline.", "FILE")]
Seed = Annotated[
    int, option("The same seed gives the same result.", "N", validator=validators.Number(gte=0))
]
Threads = Annotated[
    int | None, option("Cores to use; all by default.", "N", validator=validators.Number(gte=1))
]
Ray = Annotated[str | None, option("Work on this Ray cluster, or on a `local` one.", "ADDRESS")]
Settings = Annotated[
    list[str] | None,
    option("Change a setting that `starcast models NAME` lists.", "KEY=VALUE", name="--set"),
]
Rated = Annotated[
    list[str] | None, id_option("A person's own ratings, taken in at once.", "ID=STARS ...")
]
Probabilities = Annotated[bool, flag("Add the chance of each star, and a 90% interval.")]
NewUsers = Annotated[Path | None, option("A table that describes new users.", "FILE")]
NewItems = Annotated[Path | None, option("A table that describes new items.", "FILE")]


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class PairReading:
    users: Annotated[Path | None, option("The table of users' attributes.", "FILE")] = None
    items: Annotated[Path | None, option("The table of items' attributes.", "FILE")] = None
    user_column: Annotated[str | None, option("The column of user ids.", "NAME")] = None
    item_column: Annotated[str | None, option("The column of item ids.", "NAME")] = None
    time_column: Annotated[str | None, option("The column of times, or `none`.", "NAME")] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, option("How to read a date such as 03/04/2012.", "ORDER")
    ] = None

    def options(self) -> dict[str, Any]:
        """The keyword arguments of the readers."""
        columns = {
            name.removesuffix("_column"): column
            for name, column in vars(self).items()
            if name.endswith("_column") and column is not None
        }
        tables = {"users": self.users, "items": self.items}
        return tables | {"columns": columns or None, "date_order": self.date_order}

    def protect(self, path: Path, purpose: str, output: Path | None) -> None:
        """Make sure that `output` can be written, and is none of the files that will be read."""
        check_output(output, [path, self.users, self.items])
        from starcast.cluster.source import files_read
        from starcast.readers.names import is_table

        if output and is_table(PurePosixPath(output.name)):
            check_output(output, files_read(path, purpose, output, **self.options()))


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class Reading(PairReading):
    rating_column: Annotated[str | None, option("The column of ratings.", "NAME")] = None
    scale: Annotated[str | None, id_option("The lowest and highest rating.", "LOW,HIGH")] = None

    def rating_options(self) -> dict[str, Any]:
        if self.scale is None:
            return self.options()
        try:
            low, high = map(float, self.scale.split(","))
        except ValueError:
            raise InputError(f"--scale takes LOW,HIGH, such as 1,5, not {self.scale!r}.") from None
        return self.options() | {"scale": (low, high)}

    def read(self, path: Path, output: Path | None = None, **defaults: Any) -> "Dataset":
        self.protect(path, "ratings", output)
        from starcast.readers import read

        return read(path, **defaults | self.rating_options())


AS_FOUND, PAIRS_AS_FOUND = Reading(), PairReading()


def check_output(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    if output is None:
        return
    check_writable(output)
    files = [Path(path) for path in inputs if path] if output.is_file() else []
    if any(path.is_file() and path.samefile(output) for path in files):
        raise InputError(f"{output} is an input, and would be lost. Name another file to write.")


def check_not_a_table(output: Path | None, example: str) -> None:
    """A slip such as `fit train.csv -o test.csv` would put a model in the place of data."""
    from starcast.readers.names import is_table

    if output and is_table(PurePosixPath(output.name)):
        raise InputError(
            f"{output} is named like a table of data, which this command does not write. "
            f"Choose a name such as {example}."
        )


def load(path: Path, threads: int | None = None) -> "Predictor":
    from starcast import storage
    from starcast.engines import Engine

    predictor = storage.load(path)
    predictor.engine = Engine(threads)
    return predictor


def newcomers(path: Path | None, side: str) -> "pl.DataFrame | None":
    if path is None:
        return None
    from starcast.readers import read_entities

    return read_entities(path, side)


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    changes = {}
    for text in settings or []:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise InputError(f"--set takes KEY=VALUE, such as rank=8, not {text!r}.")
        path, dot, name = key.strip().rpartition(".")
        changes[path + dot + name.replace("-", "_")] = value
    return changes


def parse_rated(rated: list[str] | None) -> dict[str, float] | None:
    if not rated:
        return None
    stars = []
    for text in rated:
        item, _, value = text.rpartition("=")
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not (item and math.isfinite(number)):
            raise InputError(f"--rated takes ID=STARS, such as b1=5 b2=3, not {text!r}.")
        stars.append((item, number))
    from starcast.data.requests import own_ratings

    return own_ratings(stars)
