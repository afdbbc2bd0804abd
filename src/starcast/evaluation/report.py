"""One page that needs no script, no network and no other file."""

from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from starcast.evaluation import charts, metrics, terminal
from starcast.evaluation.charts import Axis, Lines
from starcast.evaluation.metrics import Breakdown
from starcast.evaluation.sections import Table

if TYPE_CHECKING:
    from starcast.evaluation.result import Evaluation, Score

_MOST_LINES = 5

_templates = Environment(
    loader=PackageLoader("starcast.evaluation"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(evaluation: "Evaluation") -> str:
    drawn = _drawn(evaluation.ranked)

    def lines(breakdown: Breakdown) -> Lines:
        names = [s.name for s in drawn if s.name in breakdown.rmse] or list(breakdown.rmse)
        errors = {name: breakdown.rmse[name] for name in names[:_MOST_LINES]}
        return Lines.over_groups(breakdown.labels, breakdown.pairs, errors)

    answers = evaluation.held_out.answers
    curves = {score.name: metrics.calibration(score.predictions, answers) for score in drawn}
    spans = [end for s in evaluation.ranked for end in s.rmse_interval or [s.rmse]]
    return _templates.get_template("report.html").render(
        evaluation=evaluation,
        colours={score.name: f"series{n}" for n, score in enumerate(drawn)},
        rmse_axis=Axis.around(spans),
        comparison=terminal.comparison(evaluation),
        calibration=Lines.calibration(curves),
        dots=charts.known_against_unknown(evaluation.held_out),
        known=charts.KNOWN_PERCENT,
        lines=lines,
        table_of=Table.of,
    )


def fragment(evaluation: "Evaluation") -> str:
    """The verdict and the comparison, for a notebook."""
    macros: Any = _templates.get_template("parts.html").module
    return str(macros.summary(evaluation.verdict, terminal.comparison(evaluation)))


def _drawn(ranked: list["Score"]) -> list["Score"]:
    """The best models, with the best baseline to hold them against."""
    baseline = next((score for score in ranked if score.is_baseline), None)
    best = [score for score in ranked if not score.is_baseline][: _MOST_LINES - 1]
    return [score for score in ranked if score in best or score is baseline]
