"""An evaluation as tables of text."""

from typing import TYPE_CHECKING

from starcast.evaluation.sections import Section, Table
from starcast.terminal import printable, table

if TYPE_CHECKING:
    from rich.console import RenderableType

    from starcast.evaluation.result import Evaluation, Score


def comparison(evaluation: "Evaluation") -> Table:
    def behind(score: "Score") -> str | None:
        if score is evaluation.ranked[0]:
            return None
        ends = score.behind_best_interval
        return f"{score.behind_best:+.4f}" + (f" ({ends[0]:+.4f}, {ends[1]:+.4f})" if ends else "")

    rows = [
        [s.name, s.rmse, behind(s), s.mae, f"{s.fit_seconds:.2f}", f"{s.predict_seconds:.2f}"]
        for s in evaluation.ranked
    ]
    return Table(["Model", "RMSE", "Behind the best (95%)", "MAE", "Fit s", "Predict s"], rows)


def render(evaluation: "Evaluation") -> "RenderableType":
    from rich.console import Group
    from rich.text import Text

    segments = evaluation.by_segment
    sections = [
        Section("", evaluation.method, comparison(evaluation)),
        Section("By segment", content=segments),
        Section("", content=Table.of(segments, "mae")),
        *evaluation.list_sections,
        *evaluation.sections,
    ]
    parts: list[RenderableType] = [Text(printable(evaluation.verdict), "bold")]
    for section in sections:
        if section.title:
            parts += ["", Text(printable(section.title), "bold")]
        if section.text:
            parts.append(Text(printable(section.text)))
        if figures := section.table:
            numbers = [place for place, numeric in enumerate(figures.numeric) if numeric]
            parts += ["", table(figures.header, figures.cells, numbers)]
    return Group(*parts)
