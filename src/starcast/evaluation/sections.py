"""Tables and sections, which show alike on a terminal, in the page and in JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starcast.evaluation.metrics import Breakdown


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @property
    def cells(self) -> list[list[str]]:
        return [[shown(value) for value in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Per column, whether it holds figures, which are set flush right."""
        rows = self.cells
        return [
            column > 0 and not any(row[column][:1].isalpha() for row in rows)
            for column in range(len(self.header))
        ]

    @classmethod
    def of(cls, breakdown: Breakdown, metric: str = "rmse") -> "Table":
        """A row for each model and a column for each group."""
        errors = [[name, *values] for name, values in getattr(breakdown, metric).items()]
        return cls([metric.upper(), *breakdown.labels], [*errors, ["(pairs)", *breakdown.pairs]])


@dataclass(frozen=True)
class Section:
    """An addition to a report. A breakdown is drawn as a chart in the page."""

    title: str
    text: str = ""
    content: Table | Breakdown | None = None

    @property
    def table(self) -> Table | None:
        return Table.of(self.content) if isinstance(self.content, Breakdown) else self.content

    def to_dict(self) -> dict[str, Any]:
        table = self.table or Table([], [])
        rows = [[None if value != value else value for value in row] for row in table.rows]
        return {"title": self.title, "text": self.text, "header": list(table.header), "rows": rows}


def shown(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
