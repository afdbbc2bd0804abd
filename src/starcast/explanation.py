"""Why a prediction is what it is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starcast.models.capabilities import Part
from starcast.terminal import printable, table

if TYPE_CHECKING:
    from rich.console import RenderableType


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

    def render(self) -> "RenderableType":
        from rich.console import Group
        from rich.text import Text

        parts = table(["Part", "Stars", "Ratings behind it"], self._rows(), (1, 2))
        return Group(Text(printable(self._title()), "bold"), "", parts)

    def __repr__(self) -> str:
        rows = (f"  {label:<38}{stars:>7}{behind:>11}" for label, stars, behind in self._rows())
        return "\n".join([self._title(), *rows])

    def _title(self) -> str:
        user = f"user {self.user}" if self.user else "a visitor"
        item = f"{self.name!r} ({self.item})" if self.name else f"item {self.item}"
        title = f"{self.prediction:z.2f} stars from {user} for {item}"
        # A mistyped id is explained like any newcomer, so the title has to give it away.
        unrated = ["by this user"] if self.user and self.segment in ("new-user", "both-new") else []
        unrated += ["of this item"] if self.segment in ("new-item", "both-new") else []
        return title + (f"\nThe model has no rating {' or '.join(unrated)}." if unrated else "")

    def _rows(self) -> list[tuple[str, str, str]]:
        return [
            (
                label,
                f"{value:+z.2f}" if row else f"{value:z.2f}",
                "" if behind is None else f"{behind:,}",
            )
            for row, (label, value, behind) in enumerate(self.parts)
        ]
