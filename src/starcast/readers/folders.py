"""Choose, among the tables under a path, the ratings or pairs and the tables that go with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from starcast.data.columns import listing
from starcast.data.raw import counted
from starcast.errors import InputError
from starcast.readers import movielens, yelp
from starcast.readers.names import (
    ANSWERS,
    HELD_OUT,
    TRAINING,
    VERSIONS,
    family,
    named_kind,
    own_words,
    says,
)
from starcast.readers.search import MAIN_KINDS, Search
from starcast.readers.table import Parts, Table

SIDE_KINDS = ("user", "item", "checkin")
# Words that mark a file as the one for a purpose, and as one for the other purpose.
_MARKS = {"ratings": (TRAINING, HELD_OUT), "pairs": (HELD_OUT, TRAINING)}


@dataclass
class Found:
    main: Parts = field(default_factory=list)
    sides: dict[str, Parts] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def _prefer(groups: list[Parts], test: Callable[[Table], bool]) -> list[Parts]:
    return [parts for parts in groups if test(parts[0])] or groups


def _are_parts(groups: list[Parts]) -> bool:
    """Whether files such as jan.csv and feb.csv are one table, rather than versions of one."""
    tables = [parts[0] for parts in groups]
    kinds = {(t.name.parent, t.name.suffix, frozenset(t.columns)) for t in tables}
    return len(kinds) == 1 and not any(
        VERSIONS.intersection(own_words(t.name)) or movielens.FILE_NAMES.fullmatch(t.name.name)
        for t in tables
    )


def _main(search: Search, purpose: str) -> Parts:
    wanted, shunned = _MARKS[purpose]
    search.raise_failure(
        lambda name: (
            not says(name, shunned | ANSWERS)
            and (named_kind(name) == "main" or (named_kind(name) is None and says(name, wanted)))
        )
    )
    everything = search.groups()
    groups = [parts for parts in search.groups(*MAIN_KINDS) if not says(parts[0].name, ANSWERS)]
    # A training file with unusual column names must fail, not give way to the test file.
    groups += [g for g in everything if search.kind(g[0]) is None and says(g[0].name, wanted)]
    groups = _prefer(groups, lambda table: not says(table.name, shunned))
    if purpose == "ratings":
        groups = _prefer(groups, lambda table: table.name.name == "u.data")
        groups = _prefer(groups, lambda table: says(table.name, wanted))
    groups = _prefer(groups, lambda table: search.kind(table) == purpose)
    groups = _prefer(groups, lambda table: says(table.name, wanted))
    if len({family(parts[0].name).parent for parts in groups}) == 1:
        groups = _prefer(groups, lambda table: named_kind(table.name) == "main")
        groups = _prefer(
            groups, lambda t: named_kind(t.name) == "main" and len(own_words(t.name)) == 1
        )
    if not groups or says(groups[0][0].name, shunned):
        search.raise_failure()
    if not groups:
        return []
    if len(groups) > 1 and _are_parts(groups):
        search.raise_failure(lambda name: named_kind(name) is None)
        groups = [[part for parts in groups for part in parts]]
        groups[0][0].notices.append(
            f"{search.path}: read {len(groups[0])} tables with the same columns as one: "
            f"{listing([part.title for part in groups[0]], 3)}."
        )
    remedy = "Give the one to read, or number them in one folder to read them as one."
    return search.single(groups, f"table of {purpose}", remedy)


def _side(search: Search, kind: str, main: PurePosixPath | None, purpose: str) -> Parts:
    """The table that lies beside the main one, or else above it, and is named most like it."""
    shunned = _MARKS[purpose][1]

    def belongs(name: PurePosixPath) -> bool:
        if main is None:
            return True
        near = main.is_relative_to(family(name).parent)
        return near and (says(main, shunned) or not says(name, shunned))

    def likeness(parts: Parts) -> tuple[int, int, int]:
        name = family(parts[0].name)
        own, mains = set(own_words(name)), set(own_words(main) if main else ())
        return len(name.parts), len(own & mains), -len(own - mains)

    search.raise_failure(lambda name: named_kind(name) == kind and belongs(name))
    groups = [parts for parts in search.groups(kind) if belongs(parts[0].name)]
    groups = groups if main else _prefer(groups, lambda table: not says(table.name, shunned))
    best = [parts for parts in groups if likeness(parts) == max(map(likeness, groups))]
    remedy = "Remove one." if kind == "checkin" else f"Name the right one with --{kind}s."
    return search.single(best, f"{kind} table", remedy) if best else []


def _supplements(search: Search, items: Table) -> dict[str, Parts]:
    """Tables such as business_hours.csv beside business.csv."""
    return {
        topic: parts
        for parts in search.groups("item")
        for topic in yelp.SUPPLEMENTS
        if parts[0].name == items.name.with_stem(f"{items.name.stem}_{topic}")
    }


def _nothing(search: Search, purpose: str) -> InputError:
    seen = [f"{t.title} has {listing(t.columns, 6) or 'no columns'}" for t in search.tables[:5]]
    found = f" ({'; '.join(seen)})" if seen else ""
    return InputError(
        f"{search.path} holds no table of {purpose}{found}. Give the file itself, or name its "
        "columns with --user-column, --item-column and --rating-column."
    )


def _left_out(search: Search, found: Found) -> list[str]:
    used = {part for parts in (found.main, *found.sides.values()) for part in parts}
    unused = [parts[0] for parts in search.groups() if parts[0] not in used]
    if found.main and len(family(found.main[0].name).parts) == 1:  # No one expects these in.
        unused = [t for t in unused if not (says(t.name.parent, HELD_OUT) or says(t.name, ANSWERS))]
    unused.sort(key=lambda table: search.kind(table) not in MAIN_KINDS)
    names = [table.title for table in unused] + [str(file.name) for file, _ in search.failures]
    if not names or not found.main:
        return []
    return [
        f"{search.path}: took {found.main[0].title} and left out "
        f"{counted(len(names), 'other table')}: {listing(names, 3)}."
    ]


def _stands_alone(search: Search, main_optional: bool) -> bool:
    """Whether there is one table, which then must be the one meant, whatever it is called."""
    groups = search.groups()
    if len(groups) != 1 or search.failures:
        return False
    return not (main_optional and search.kind(groups[0][0]) in SIDE_KINDS)


def find(search: Search, purpose: str, sides: Sequence[str], main_optional: bool = False) -> Found:
    """The table of "ratings" or "pairs", and the tables of the kinds `sides` that go with it."""
    if _stands_alone(search, main_optional):
        return Found(search.only_table())
    found = Found(_main(search, purpose))
    main = family(found.main[0].name) if found.main else None
    if main or main_optional:
        found.sides = {
            kind: parts for kind in sides if (parts := _side(search, kind, main, purpose))
        }
    if "item" in found.sides:
        found.sides |= _supplements(search, found.sides["item"][0])
    # With no ratings found, a table that describes nobody is likely to be them, oddly named.
    only_sides = all(search.kind(table) in SIDE_KINDS for table in search.tables)
    if not (found.main or (found.sides and only_sides)):
        raise _nothing(search, purpose)
    found.notices = _left_out(search, found)
    return found


def find_side(search: Search, side: str) -> Found:
    """The one table of users or of items, and those that add to it."""
    found = Found(sides={side: search.only_table(side)})
    if side == "item" and (groups := search.groups("checkin")) and groups != [found.sides[side]]:
        found.sides["checkin"] = search.single(groups, "checkin table", "Remove one.")
    return found
