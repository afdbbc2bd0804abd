"""Find the user, item, rating and time columns by their usual names."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from starcast.errors import InputError, nearest

Named = Mapping[str, str | None]
ROLES = ("user", "item", "rating", "time")


class NoSuchColumn(InputError):
    """No column has a usual name for a role that the table needs."""


class Borrowed(dict[str, str | None]):
    """Names that were given for another table. They count only where this one has them too."""

    def among(self, names: Sequence[str]) -> Named:
        return {
            role: name
            for role, name in self.items()
            if (name or "none").lower() == "none" or lookup(names, name or "")
        }


def wordset(text: str) -> frozenset[str]:
    return frozenset(text.split())


NOUNS = {
    "user": wordset("user customer reviewer rater member client person visitor guest diner cust"),
    "item": wordset(
        "item business movie film product place restaurant book wine beer anime game song track "
        "recipe hotel venue joke article course listing"
    ),
}
_USUAL = {
    "user": wordset("uid"),
    "item": wordset("iid asin parentasin isbn sku gmapid"),
    "rating": wordset("rating ratings stars star score overall"),
    "time": wordset("time date timestamp datetime ts unixreviewtime"),
}
_ID_ENDINGS = wordset("id ids no nr num number code key idx index uuid")
_NAME_ENDINGS = wordset("name title")
_TIME_WORDS = wordset("time date timestamp datetime created rated reviewed posted submitted")
# These words turn a column that mentions ratings or times into one about something else.
_NOT_THE_RATING = wordset("avg average mean count num number total id predicted") | _TIME_WORDS
_NOT_THE_TIME = wordset("birth release released join joined signup since zone by id spent")
_OUTRANKS = {"parentasin": "asin"}

_EXACT, _PARTIAL, _BY_NAME = 3, 2, 1


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The lower-case words of `userId`, `user_id` or `User ID`."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def fold(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return "".join(words(name))


def _id_strength(name: str, role: str) -> int:
    parts, nouns = words(name), NOUNS[role]
    if fold(name).removesuffix("id") in nouns or (parts[:1] == ("id",) and parts[-1] in nouns):
        return _EXACT
    if parts and parts[-1] in nouns | _USUAL[role]:
        return _PARTIAL
    if len(parts) > 1 and parts[-2] in nouns and parts[-1] in _ID_ENDINGS:
        return _EXACT if len(parts) == 2 else _PARTIAL
    named = any(fold(name) == noun + ending for noun in nouns for ending in _NAME_ENDINGS)
    return _BY_NAME if named else 0


@lru_cache(maxsize=4096)
def strength(name: str, role: str) -> int:
    """How well a name fits a role: 0 for not at all, most for an exact usual name."""
    if len(name) > 60:
        return 0
    if fold(name) in _USUAL[role]:
        return _EXACT
    if role in NOUNS:
        return _id_strength(name, role)
    parts = set(words(name))
    if role == "rating":
        return _PARTIAL if parts & _USUAL[role] and not parts & _NOT_THE_RATING else 0
    return _PARTIAL if parts & _TIME_WORDS and not parts & _NOT_THE_TIME else 0


def is_exact(name: str, role: str) -> bool:
    return strength(name, role) == _EXACT


def candidates(names: Sequence[str], role: str) -> list[str]:
    """The names that fit a role best. `product_id` wins over a `product` beside it."""
    best = max((strength(name, role) for name in names), default=0)
    tied = [name for name in names if best and strength(name, role) == best]
    beaten = {_OUTRANKS.get(fold(name)) for name in tied}
    beaten |= {fold(name)[:-2] for name in tied if fold(name).endswith("id")}
    return [name for name in tied if fold(name) not in beaten]


def lookup(names: Sequence[str], wanted: str) -> str | None:
    """The column called `wanted`, exactly or else in another spelling."""
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    return alike[0] if len(alike) == 1 else None


def listing(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def option_for(role: str) -> str:
    return f"--{role}-column (in Python, columns={{'{role}': ...}})"


def _named_column(names: Sequence[str], role: str, wanted: str | None, source: str) -> str | None:
    column = lookup(names, wanted) if wanted else None
    if column is None and not (role == "time" and (wanted or "none").lower() == "none"):
        raise InputError(
            f"{source} has no column {wanted!r} for the {role}.{nearest(wanted or '', names)} "
            f"Its columns are {listing(names)}."
        )
    return column


def _usual_columns(names: Sequence[str], role: str, source: str) -> dict[str, str]:
    tied = candidates(names, role)
    if sorted(map(fold, tied)) == ["date", "time"]:
        return dict(zip(("time", "clock"), sorted(tied, key=fold), strict=True))
    if len(tied) > 1:
        raise tie(tied, role, source)
    return {role: tied[0]} if tied else {}


def tie(names: Sequence[str], role: str, source: str) -> InputError:
    return InputError(
        f"{source} has several columns that could be the {role}: {listing(names)}. "
        f"Choose one with {option_for(role)}."
    )


def find_columns(
    names: Sequence[str],
    named: Named | None,
    source: str,
    required: Sequence[str],
    optional: Sequence[str] = ("time",),
) -> dict[str, str]:
    """Map each role to its column. A `time` beside a `date` gets the extra role "clock"."""
    named = named.among(names) if isinstance(named, Borrowed) else named or {}
    if unknown := [role for role in named if role not in ROLES]:
        raise InputError(f"columns= takes the keys {listing(ROLES)}, not {listing(unknown)}.")
    roles = [role for role in ROLES if role in required or role in optional]
    chosen = {r: _named_column(names, r, named[r], source) for r in roles if r in named}
    found = {role: column for role, column in chosen.items() if column is not None}
    if len(set(found.values())) < len(found):
        raise InputError(f"One column cannot have two roles: {found}. Name a column for each.")
    for role in roles:
        if role not in named:
            found |= _usual_columns([n for n in names if n not in found.values()], role, source)
        if role in required and role not in found:
            raise NoSuchColumn(
                f"{source} has no {role} column. Its columns are {listing(names) or 'none'}. "
                f"Name the right one with {option_for(role)}."
            )
    return found
