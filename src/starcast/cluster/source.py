"""The tables under a path, found as `read` finds them, with the large one left unread."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starcast import readers
from starcast.cluster.pieces import is_parquet
from starcast.data.columns import Named
from starcast.data.raw import RawTable
from starcast.readers import loading
from starcast.readers.archives import Workspace
from starcast.readers.folders import Found, find
from starcast.readers.search import Search


@dataclass(frozen=True, eq=False)
class Source:
    """Good only while it is open, as archives are unpacked for that long."""

    path: Path
    purpose: str  # "ratings" or "pairs".
    found: Found
    given: tuple[Any, Any]  # The caller's own user and item tables.
    columns: Named | None
    space: Workspace

    @property
    def workers_can_read(self) -> bool:
        """Whether it is Parquet that lies where the user put it, not an unpacked copy."""
        parts = self.found.main
        return is_parquet(parts) and all(part.path.is_relative_to(self.path) for part in parts)

    def roles(self, required: tuple[str, ...]) -> dict[str, str]:
        return loading.main_columns(self.found.main, self.columns, self.purpose, required)[1]

    def described(self, roles: dict[str, str]) -> tuple[RawTable | None, RawTable | None]:
        """The user and item tables."""
        return readers.side_tables(self.found, self.given, roles, self.space)


@contextmanager
def opened(
    path: str | os.PathLike[str], purpose: str, users: Any, items: Any, columns: Named | None
) -> Iterator[Source]:
    with readers.reading(path) as space:
        search = Search(path, columns, space)
        found = find(search, purpose, readers.sought(users, items))
        yield Source(search.path, purpose, found, (users, items), columns, space)


def files_read(
    path: Path, purpose: str, output: Path | None, **options: Any
) -> Iterator[str | Path | None]:
    """The inputs that writing `output` might destroy. `options` are those of the readers."""
    users, items, columns = map(options.get, ("users", "items", "columns"))
    yield from (path, users, items)
    if output and path.is_dir() and output.resolve().is_relative_to(path.resolve()):
        with opened(path, purpose, users, items, columns) as source:
            tables = source.found.main, *source.found.sides.values()
            yield from (part.path for parts in tables for part in parts)
