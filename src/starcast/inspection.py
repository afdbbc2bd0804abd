"""What a data set holds and how it was read: computed once, as JSON or for people."""

from typing import TYPE_CHECKING, Any

import polars as pl

from starcast.data import attributes, roles
from starcast.data.dataset import SIDES, Dataset
from starcast.terminal import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

Summary = dict[str, Any]
_MOST_BARS = 21
_BAR_WIDTH = 30


def _histogram(stars: pl.Series, scale: tuple[float, float]) -> dict[str, int]:
    """The count of each rating, or of each tenth of the scale where there are many."""
    if stars.n_unique() <= _MOST_BARS:
        return {f"{level:g}": n for level, n in stars.value_counts().sort(stars.name).iter_rows()}
    low, step = scale[0], (scale[1] - scale[0]) / 10
    tenths = ((stars - low) / step).floor().clip(0, 9)
    return {
        f"{low + n * step:g} to {low + (n + 1) * step:g}": int((tenths == n).sum())
        for n in range(10)
    }


def _side(data: Dataset, side: str) -> Summary:
    counts = data.ratings.group_by(side).len()["len"]
    table = data.table(side)
    return {
        "median_ratings": counts.median(),
        "with_one_rating": int((counts == 1).sum()),
        "table_rows": table.height,
        "described": data.coverage(side)[0],
        "attributes": attributes.describe(table, side),
    }


def _categories(items: pl.DataFrame) -> list[str]:
    if roles.CATEGORIES not in items:
        return []
    return sorted(items[roles.CATEGORIES].explode().drop_nulls().unique())


def summarize(data: Dataset) -> Summary:
    """Counts, the histogram, the time span, the attributes' uses and the notices, fit for JSON."""
    ratings = data.ratings
    users, items = (ratings[side].n_unique() for side in SIDES)
    days = ratings["time"].dt.date() if "time" in ratings else pl.Series(dtype=pl.Date)
    pairs = ratings.select(SIDES).hash_rows().n_unique()
    return {
        "ratings": ratings.height,
        "users": users,
        "items": items,
        "mean": ratings["rating"].mean(),
        "first": str(days.min()) if days.count() else None,
        "last": str(days.max()) if days.count() else None,
        "without_time": ratings.height - days.count(),
        "scale": list(data.scale),
        "histogram": _histogram(ratings["rating"], data.scale),
        "sparsity": 1 - pairs / max(1, users * items),
        "rated_again": ratings.height - pairs,
        "categories": _categories(data.items),
        "sources": data.sources,
        "columns": data.columns,
        "unused_columns": data.unused_columns,
        "sides": {side: _side(data, side) for side in SIDES},
        "notices": data.notices,
    }


def _overview(summary: Summary) -> list[tuple[str, str]]:
    low, high = summary["scale"]
    span = f"{summary['first']} to {summary['last']}" if summary["first"] else "none"
    if summary["first"] and summary["without_time"]:
        span += f"; missing for {summary['without_time']:,}"
    mean = "" if summary["mean"] is None else f", mean {summary['mean']:.3f}"
    rows = [("Ratings", f"{summary['ratings']:,} on a scale of {low:g} to {high:g}{mean}")]
    for side, facts in summary["sides"].items():
        spread = (
            f"{facts['with_one_rating']:,} with one rating, median {facts['median_ratings'] or 0:g}"
        )
        rows.append((f"{side.title()}s", f"{summary[side + 's']:,} ({spread})"))
    rows.append(("Sparsity", f"{summary['sparsity']:.3%} of pairs have no rating"))
    if summary["rated_again"]:
        rows.append(("Rated again", f"{summary['rated_again']:,} (all kept)"))
    return [*rows, ("Times", span)]


def _provenance(summary: Summary) -> list[tuple[str, str]]:
    rows = [(kind.title(), name) for kind, name in summary["sources"].items()]
    rows.append(
        ("Columns", ", ".join(f"{role} = {name}" for role, name in summary["columns"].items()))
    )
    if summary["unused_columns"]:
        rows.append(("Not used", ", ".join(summary["unused_columns"])))
    return rows


def _bars(histogram: dict[str, int]) -> list[tuple[str, str]]:
    most, total = max(histogram.values(), default=1), sum(histogram.values())
    return [
        (level, f"{'#' * round(_BAR_WIDTH * n / most):<{_BAR_WIDTH}} {n / total:>6.1%}  {n:,}")
        for level, n in histogram.items()
    ]


def _uses(described: dict[str, str]) -> list[tuple[str, str]]:
    by_use: dict[str, list[str]] = {}
    for name, use in described.items():
        by_use.setdefault(use, []).append(name)
    return [(use, ", ".join(names)) for use, names in by_use.items()]


def _sections(summary: Summary) -> dict[str, list[tuple[str, str]]]:
    sections = {
        "Read from": _provenance(summary),
        "Contents": _overview(summary),
        "Histogram": _bars(summary["histogram"]),
    }
    for side, facts in summary["sides"].items():
        known = f"known for {facts['described']:,} of {summary[side + 's']:,} {side}s"
        sections[f"{side.title()} attributes, {known}"] = _uses(facts["attributes"])
    notices = summary["notices"] or ["Nothing was set aside or repaired."]
    return sections | {"Notices": [("-", message) for message in notices]}


def render(summary: Summary) -> "RenderableType":
    """A summary for a Rich console. Text from the data is never taken for markup."""
    from rich.console import Group
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    parts: list[RenderableType] = []
    for title, rows in _sections(summary).items():
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="cyan", max_width=28)
        grid.add_column(overflow="fold")
        for label, value in rows:
            grid.add_row(Text(printable(label)), Text(printable(value)))
        if rows:
            parts += [Text(title, style="bold"), Padding(grid, (0, 0, 1, 2), expand=False)]
    return Group(*parts)
