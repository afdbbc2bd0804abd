"""Which of a grid's first rows holds the column names."""

import re
from collections import Counter
from collections.abc import Sequence

from starcast.data.columns import ROLES, fold, strength, wordset

Row = Sequence[str | None]
MOST_TITLE_ROWS = 50
_OTHER_NAMES = wordset("id name title genres categories city gender age reviewid prediction")
_NUMBER = re.compile(r"\s*[-+]?\d+(?:[.,]\d+)?\s*")


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell))


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def familiarity(row: Row, named: Sequence[str]) -> int:
    """How many kinds of usual or user-named column a row names."""
    cells = [cell for cell in filled(row)[:100] if len(cell) <= 60 and not is_number(cell)]
    folded = set(map(fold, cells))
    known = sum(any(strength(cell, role) for cell in cells) for role in ROLES)
    known += len(folded & (_OTHER_NAMES | set(map(fold, named))))
    # Among numbers, a lone word such as "Movie" is a value.
    return 0 if known == 1 and any(map(is_number, row)) else known


def usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row) for row in rows if filled(row)).most_common(1)[0][0]


def find_header(rows: Sequence[Row], named: Sequence[str]) -> tuple[int, bool]:
    """The position of the header, or else of the first row of data, and which of the two it is."""
    top = rows[:MOST_TITLE_ROWS]
    widest = max((len(filled(row)) for row in rows), default=0)
    if not widest:
        return len(rows), False
    width = usual_width(rows)
    numeric = [
        len(row) == width and len(filled(row)) > 2 and any(map(is_number, row)) for row in top
    ]
    scores = [
        (familiarity(row, named), len(row) == width)
        if len(filled(row)) >= min(2, widest)
        else (0, False)
        for row in top
    ]
    best = max(range(len(top)), key=scores.__getitem__)
    if scores[best][0] > 1 or (scores[best][0] and not any(numeric[:best])):
        return best, True
    first = next((n for n, row in enumerate(rows) if len(filled(row)) >= min(2, widest)), 0)
    cells = filled(rows[first])
    if len(cells) > 1 and cells == [str(n) for n in range(len(cells))]:
        return first, True  # pandas numbers the columns of a frame that has no names.
    return first, not any(map(is_number, cells))
