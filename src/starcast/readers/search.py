"""Open every table under a path, and tell from its columns and its name what it holds."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from starcast.data.columns import NOUNS, Named, candidates, listing, lookup
from starcast.errors import InputError, nearest
from starcast.readers import archives, formats, limits
from starcast.readers.archives import File, Workspace
from starcast.readers.names import family, is_table, is_wanted_member, is_worth_opening, named_kind
from starcast.readers.table import Parts, Table

MAIN_KINDS = ("ratings", "pairs")


def _walk(folder: Path) -> list[File]:
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = sorted(
            name
            for name in folders
            if not archives.is_litter(PurePosixPath(name))
            and not real.is_relative_to((real / name).resolve())
        )
        for path in (Path(parent, name) for name in names):
            name = PurePosixPath(path.relative_to(folder).as_posix())
            if is_worth_opening(name) and path.is_file():
                files.append(File(path, name, str(path)))
        if len(files) > limits.MOST_FILES:
            raise InputError(
                f"{folder} holds more than the limit of {limits.MOST_FILES:,} files. "
                "Give the folder or file that holds the ratings."
            )
    return files


def _in_order(file: File) -> list[tuple[int, str]]:
    """Part 2 comes before part 10."""
    return [(len(p) * p.isdecimal(), p) for p in re.split(r"(\d+)", str(file.name))]


class Search:
    """Opens what lies under one path."""

    def __init__(self, path: str | os.PathLike[str], named: Named | None, space: Workspace) -> None:
        if not isinstance(path, str | os.PathLike) or not str(path):
            raise InputError(
                f"Expected the path of a file or folder, not {repr(path)[:40]}. "
                "For a frame, use starcast.Dataset(frame)."
            )
        if re.match(r"\w\w+:/", str(path)) and not Path(path).exists():
            raise InputError(f"{path} is an address. Download it, and give the file.")
        path = "/dev/stdin" if str(path) == "-" else path
        self.path, self.named, self.space = Path(path).expanduser(), dict(named or {}), space
        self.tables: list[Table] = []
        self.failures: list[tuple[File, InputError]] = []
        if self.path.is_dir():
            self._open_folder()
        else:
            self._open([self._given_file()])

    def _given_file(self) -> File:
        path = self.path
        if not path.exists():
            beside = [p.name for p in path.parent.iterdir()] if path.parent.is_dir() else []
            raise InputError(f"{path} does not exist. Check the path.{nearest(path.name, beside)}")
        kept = path if path.is_file() else self.space.keep(path)
        return File(kept, PurePosixPath(path.name), str(path))

    def _open_folder(self) -> None:
        files = _walk(self.path)
        names = {file.name for file in files}
        packed = [file for file in files if file.name.suffix.lower() in archives.ENDINGS]
        twins = {f.name for f in packed if f.name.with_name(f.name.stem) in names}
        self._open([f for f in files if is_table(f.name) and f.name not in twins])
        # People leave the download beside what they unpacked from it.
        if not any(self.kind(table) in MAIN_KINDS for table in self.tables):
            self._open([file for file in packed if not is_table(file.name)])

    def _open(self, files: Sequence[File]) -> None:
        given = [name for name in self.named.values() if name]
        plain = [leaf for file in files for leaf in self.space.unpack(file, is_wanted_member)]
        for file in sorted(plain, key=_in_order):
            try:
                self.tables += formats.open_tables(file, given)
            except InputError as error:
                self.failures.append((file, error))

    def has(self, table: Table, role: str) -> bool:
        name = self.named.get(role)
        return bool((name and lookup(table.columns, name)) or candidates(table.columns, role))

    def kind(self, table: Table) -> str | None:
        """One of ratings, pairs, user, item and checkin, or None for a table of no use."""
        by_name = named_kind(table.name)
        has_pairs, has_ratings = (
            self.has(table, "user") and self.has(table, "item"),
            self.has(table, "rating"),
        )
        # A user table may name a favourite place, while Amazon's Books.jsonl holds reviews.
        if by_name in NOUNS and not (
            has_pairs and has_ratings and "review_count" not in table.columns
        ):
            return by_name
        if not table.has_header and by_name != "checkin":
            return "ratings" if len(table.columns) > 2 else "pairs"
        if has_pairs or by_name == "main":
            return "ratings" if has_ratings else "pairs"
        return by_name

    def groups(self, *kinds: str) -> list[Parts]:
        """The tables of these kinds, or of any, each as its parts."""
        families: dict[PurePosixPath, Parts] = {}
        for table in self.tables:
            families.setdefault(family(table.name), []).append(table)
        groups = [
            [part for part in parts if part.columns] or parts[:1] for parts in families.values()
        ]
        return [parts for parts in groups if not kinds or any(self.kind(t) in kinds for t in parts)]

    def raise_failure(self, matters: Callable[[PurePosixPath], bool] = lambda _: True) -> None:
        """A file that cannot be opened is an error only if it might have been needed."""
        for file, error in self.failures:
            if matters(file.name):
                raise error

    def single(self, groups: list[Parts], what: str, remedy: str) -> Parts:
        """The only table among `groups`, once it is sure that no part is broken or differs."""
        if len(groups) > 1:
            names = [parts[0].title for parts in groups]
            raise InputError(f"{self.path} holds more than one {what}: {listing(names)}. {remedy}")
        first, *others = groups[0]
        self.raise_failure(lambda name: family(name) == family(first.name))
        for part in others:
            part.follow(first)
            if set(part.columns) != set(first.columns) and not (
                part.is_sparse and self.kind(part) == self.kind(first)
            ):
                raise InputError(
                    f"{part.label} has the columns {listing(part.columns)}, but {first.label} has "
                    f"{listing(first.columns)}. The parts of a table need the same header."
                )
        return groups[0]

    def only_table(self, side: str | None = None) -> Parts:
        """The one table under the path, or the one for a side."""
        self.raise_failure()
        groups = (self.groups(side) if side else []) or self.groups()
        if not groups:
            raise InputError(f"{self.path} holds no table. Give a CSV, Parquet, JSON or xlsx file.")
        return self.single(groups, "table", "Give the one to read.")
