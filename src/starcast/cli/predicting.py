"""`starcast predict` and `starcast explain`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from starcast.cli import options
from starcast.cli.options import PAIRS_AS_FOUND, PairReading, id_option, option
from starcast.cli.printing import report
from starcast.errors import InputError
from starcast.reporting import notice

if TYPE_CHECKING:
    import polars as pl


def predict(
    model: options.ModelFile,
    pairs: Annotated[Path, option("Users and items: a file, a folder or an archive.")],
    /,
    *,
    output: options.Output = None,
    probabilities: options.Probabilities = False,
    rated: options.Rated = None,
    like: Annotated[Path | None, option("Follow this sample submission.", "SAMPLE")] = None,
    lookup: Annotated[Path | None, option("Maps the sample's ids to pairs.", "FILE")] = None,
    threads: options.Threads = None,
    ray: options.Ray = None,
    reading: PairReading = PAIRS_AS_FOUND,
) -> None:
    """Predict the stars of each pair, in order.

    User and item tables that come with the pairs describe newcomers.

    Examples:
      starcast predict city.starcast city/test -o predictions.csv
      starcast predict city.starcast pairs.csv --probabilities
      starcast predict city.starcast places.csv --rated b1=5 b2=1
      starcast predict yelp.starcast test_set --like sample.csv -o entry.csv
    """
    if lookup and not like:
        raise InputError("--lookup maps the ids of a sample submission. Name that with --like.")
    if like and probabilities:
        raise InputError("A submission has no place for --probabilities. Drop it, or --like.")
    if like and ray:
        raise InputError("A submission is matched to its pairs on one machine. Drop --ray.")
    own = options.parse_rated(rated)
    options.check_output(output, [model, like, lookup])
    reading.protect(pairs, "pairs", output)
    from starcast import streaming
    from starcast.output import check_destination, write
    from starcast.readers import read_pairs
    from starcast.submission import Submission

    check_destination(output)
    predictor = options.load(model, threads)
    segments: Counter[str] = Counter()
    if like:
        table = read_pairs(pairs, user_optional=bool(own), **reading.options())
        submission = Submission.like(like, table.pairs, lookup)
        (predicted,) = _counted([predictor.predict(table, rated=own)], segments)
        write(submission.filled(predicted["prediction"]), output)
    else:
        frames = streaming.predict(
            predictor, pairs, probabilities=probabilities, rated=own, ray=ray, **reading.options()
        )
        write(_counted(frames, segments), output)
    _tell_of(segments)


def _counted(frames: Iterable["pl.DataFrame"], segments: Counter[str]) -> Iterator["pl.DataFrame"]:
    for frame in frames:
        segments.update(dict(frame["segment"].value_counts().rows()))
        yield frame


def _tell_of(segments: Counter[str]) -> None:
    from starcast.data.pairs import SEGMENTS
    from starcast.data.raw import counted

    shares = ", ".join(f"{segments[name]:,} {name}" for name in SEGMENTS)
    notice(f"Predicted {counted(segments.total(), 'pair')}: {shares}.")


def explain(
    model: options.ModelFile,
    /,
    *,
    user: Annotated[str | None, id_option("Who would rate; optional with --rated.")] = None,
    item: Annotated[str, id_option("What they would rate.")],
    rated: options.Rated = None,
    users: options.NewUsers = None,
    items: options.NewItems = None,
    json: options.Json = False,
) -> None:
    """Show the parts that add up to one prediction.

    Examples:
      starcast explain city.starcast --user u1 --item b2
      starcast explain city.starcast --rated b1=5 b3=2 --item b2 --json
    """
    own = options.parse_rated(rated)
    if user is None and not own:
        raise InputError("Say whose rating to explain, with --user ID or --rated ID=STARS.")
    tables = {"users": options.newcomers(users, "user"), "items": options.newcomers(items, "item")}
    report(options.load(model).explain(user, item, rated=own, **tables), json)
