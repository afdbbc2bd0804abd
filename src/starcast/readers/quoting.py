"""Where the rows of delimited text end, when a quoted field may hold separators and line ends."""

from dataclasses import dataclass

import numpy as np

_QUOTE, _NEWLINE = b'"\n'


@dataclass(frozen=True)
class Layout:
    """The whole rows at the start of some text."""

    ends: np.ndarray  # The byte after each row.
    lines: np.ndarray  # The number of lines before each row, and then of all of them.
    widths: np.ndarray  # The number of fields in each row.


def layout(data: bytes, separator: str, quoted: bool) -> Layout | None:
    """None unless every quote opens a field, closes one or is doubled. `data` ends a line."""
    text = np.frombuffer(data, np.uint8)
    newlines, separators = np.flatnonzero(text == _NEWLINE), np.flatnonzero(text == ord(separator))
    last_lines = np.arange(len(newlines))
    if quoted and b'"' in data:
        quotes = np.flatnonzero(text == _QUOTE)
        outside = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
        if not np.isin(outside, [_QUOTE, _NEWLINE, ord(separator)]).all():
            return None
        last_lines = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
        separators = separators[np.searchsorted(quotes, separators) % 2 == 0]
    ends = newlines[last_lines] + 1
    widths = np.diff(np.searchsorted(separators, ends), prepend=0) + 1
    return Layout(ends, np.append(0, last_lines + 1), widths)
