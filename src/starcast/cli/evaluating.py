"""`starcast evaluate` and `starcast reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from starcast.cli import options
from starcast.cli.options import AS_FOUND, Reading, option
from starcast.cli.printing import report
from starcast.errors import InputError
from starcast.reporting import notice

if TYPE_CHECKING:
    from starcast.models.base import Model


def evaluate(
    data: options.Data,
    /,
    *,
    model: Annotated[
        list[str] | None, option("Repeat it to compare; means and auto by default.", "NAME")
    ] = None,
    settings: options.Settings = None,
    split: Annotated[
        Literal["time", "random", "new-users", "new-items"] | None,
        option("What to hide; by default the latest ratings.", "HOW"),
    ] = None,
    folds: Annotated[int | None, option("Test on so many parts in turn.", "N")] = None,
    test: Annotated[Path | None, option("Test on these pairs instead.", "PAIRS")] = None,
    answers: Annotated[Path | None, option("Their ratings, if --test has none.", "FILE")] = None,
    html: options.Html = None,
    json: options.Json = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    ray: options.Ray = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Compare models on ratings that they have not seen.

    A --set applies to each of the models that has that setting.

    Examples:
      starcast evaluate city --html report.html
      starcast evaluate city --model als --model knn --split random --folds 5
      starcast evaluate train.csv --test test.csv
      starcast evaluate city --test city/test --answers city/answers.csv --json
    """
    if answers and not test:
        raise InputError("--answers holds the true ratings of some pairs. Name those with --test.")
    models = _configured(model or ["means", "auto"], options.parse_settings(settings))
    options.check_output(html, [test, answers])
    options.check_not_a_table(html, "report.html")
    from starcast import evaluation

    result = evaluation.evaluate(
        reading.read(data, html),
        models,
        split=split,
        folds=folds,
        test=test,
        answers=answers,
        seed=seed,
        threads=threads,
        ray=ray,
    )
    _present(result, html, json)


def _configured(names: list[str], changes: dict[str, str]) -> list["Model"]:
    from starcast.models import as_model
    from starcast.settings import configured, flattened, no_such_setting

    models = [as_model(name) for name in dict.fromkeys(names)]
    shares = [
        {key: value for key, value in changes.items() if key.partition(".")[0] in flattened(model)}
        for model in models
    ]
    if unused := changes.keys() - {key for share in shares for key in share}:
        raise no_such_setting(min(unused), models[-1])
    return [configured(model, share) for model, share in zip(models, shares, strict=True)]


def reproduce(
    data: options.Data,
    /,
    *,
    html: options.Html = None,
    json: options.Json = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Run the published methods for Yelp's 2013 contest, beside their published scores.

    Example:
      starcast reproduce yelp_training_set --html papers.html
    """
    options.check_not_a_table(html, "report.html")
    from starcast.evaluation import reproduction

    _present(
        reproduction.reproduce(reading.read(data, html), seed=seed, threads=threads), html, json
    )


def _present(result: Any, html: Path | None, as_json: bool) -> None:
    if html:
        result.write_html(html)
        notice(f"Wrote the report to {html}.")
    report(result, as_json)
