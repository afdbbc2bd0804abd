"""What the name of a file or sheet says about the table in it."""

import re
from pathlib import PurePosixPath

from starcast.data.columns import NOUNS, words, wordset
from starcast.readers import archives, formats, movielens

_KIND_OF_WORD = {
    **{n + s: side for side in NOUNS for n in NOUNS[side] for s in ("", "s", "es")},
    **dict.fromkeys(["meta", "metadata", "catalog", "catalogue"], "item"),
    **dict.fromkeys(["profile", "profiles", "people"], "user"),
    **dict.fromkeys(["checkin", "checkins"], "checkin"),
    **dict.fromkeys(["rating", "ratings", "review", "reviews", "pairs", "interactions"], "main"),
}
_NEVER_READ = wordset(
    "tip tips photo photos tags links genome readme license licence agreement submission lookup"
)
ANSWERS = wordset("answer answers solution solutions truth prediction predictions")
HELD_OUT = wordset("test testing val valid validation dev holdout probe")
VERSIONS = wordset("all copy backup bak old new raw clean cleaned final full small sample subset")
TRAINING = wordset("train training base")
_PART_NUMBER = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d+")
_PART_WORDS = wordset("part data chunk shard c snappy zstd of r m")


def family(name: PurePosixPath) -> PurePosixPath:
    """What the parts of one table have in common: the name without numbers and partitions."""
    folders = [part for part in name.parent.parts if "=" not in part]
    stem = _PART_NUMBER.sub("#", name.stem)
    if movielens.FILE_NAMES.fullmatch(name.name) or name.suffix == ".sheet":
        return name
    if folders and set(words(stem)) <= _PART_WORDS and "#" in stem:
        return PurePosixPath(*folders)
    return PurePosixPath(*folders, stem + name.suffix)


def own_words(name: PurePosixPath) -> tuple[str, ...]:
    name = family(name)
    return words(
        name.name if movielens.FILE_NAMES.fullmatch(name.name) else name.name.split(".")[0]
    )


def named_kind(name: PurePosixPath) -> str | None:
    """What a file's name says that it is. In `user_ratings`, the last word decides."""
    own = own_words(name)
    if own[:1] == ("meta",):
        return "item"
    if own == ("u", "data") or not {"rating", "ratings"}.isdisjoint(own):
        return "main"
    return next((_KIND_OF_WORD[word] for word in reversed(own) if word in _KIND_OF_WORD), None)


def says(name: PurePosixPath, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(str(name)))


def is_table(name: PurePosixPath) -> bool:
    while name.suffix.lower() in archives.ENDINGS:
        name = name.with_name(name.stem) if name.stem.strip(".") else PurePosixPath("_")
    known = movielens.FILE_NAMES.fullmatch(name.name) or re.fullmatch(r"part-[\w-]+", name.name)
    return bool(known) or name.suffix.lower() in formats.ENDINGS


def is_worth_opening(name: PurePosixPath) -> bool:
    unread = not _NEVER_READ.isdisjoint(own_words(name)) and named_kind(name) != "main"
    return not (archives.is_litter(name) or unread)


def is_wanted_member(name: PurePosixPath) -> bool:
    packed = name.suffix.lower() in ("", *archives.ENDINGS)
    return is_worth_opening(name) and (packed or is_table(name))
