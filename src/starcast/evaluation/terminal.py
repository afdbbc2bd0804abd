"""An evaluation as tables of text."""

import re
from typing import TYPE_CHECKING

from starcast.evaluation.sections import Section, Table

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
    parts: list[RenderableType] = [Text(_printable(evaluation.verdict), "bold")]
    for section in sections:
        if section.title:
            parts.append(Text(_printable(section.title), "bold"))
        if section.text:
            parts.append(Text(_printable(section.text)))
        if table := section.table:
            parts.append(_rich_table(table))
    return Group(*parts)


def _rich_table(table: Table) -> "RenderableType":
    import rich.box
    import rich.table
    from rich.text import Text

    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for title, numeric in zip(table.header, table.numeric, strict=True):
        drawn.add_column(
            Text(_printable(title)), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.cells:
        drawn.add_row(*(Text(_printable(cell)) for cell in row))
    return drawn


def _printable(text: str) -> str:
    """Control characters in a name must not reach the terminal as commands."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
