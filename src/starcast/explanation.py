"""Why a prediction is what it is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starcast.models.capabilities import Part

if TYPE_CHECKING:
    from rich.table import Table


@dataclass(frozen=True, repr=False)
class Explanation:
    """The `parts` add up to the `prediction`."""

    user: str | None
    item: str
    name: str | None
    segment: str
    prediction: float
    parts: list[Part]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"parts": [part._asdict() for part in self.parts]}

    def render(self) -> "Table":
        from rich.table import Column, Table
        from rich.text import Text

        numbers = (Column(header, justify="right") for header in ("Stars", "Ratings behind it"))
        table = Table("Part", *numbers, title=Text(self._title()), title_justify="left", box=None)
        for row in self._rows():
            table.add_row(*row)
        return table

    def __repr__(self) -> str:
        rows = (f"  {label:<38}{stars:>7}{behind:>11}" for label, stars, behind in self._rows())
        return "\n".join([self._title(), *rows])

    def _title(self) -> str:
        item = f"{self.name!r} ({self.item})" if self.name else self.item
        return f"{self.user or 'A visitor'} on {item}: {self.prediction:.2f} stars"

    def _rows(self) -> list[tuple[str, str, str]]:
        return [
            (
                label,
                f"{value:+.2f}" if row else f"{value:.2f}",
                "" if behind is None else f"{behind:,}",
            )
            for row, (label, value, behind) in enumerate(self.parts)
        ]
