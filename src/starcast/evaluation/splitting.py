"""Chooses which ratings to hide, and says so in words."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data.hiding import LATEST_SHARE, Holdout, Split, fold_range, hide, latest
from starcast.data.pairs import Pairs
from starcast.errors import InputError, nearest

SPLITS = ("time", "random", "new-users", "new-items")
MOST_FOLDS = 100
_PARTS_WITHOUT_FOLDS = 5
_MOST_REPLAYED = 0.5
# For each split by lot: the field of `Holdout` that it sets, and what it hides.
_LOTS = {
    "random": ("pairs", "ratings"),
    "new-users": ("users", "users"),
    "new-items": ("items", "items"),
}


@dataclass(frozen=True, eq=False)
class Given:
    """A test set from outside the ratings."""

    pairs: Pairs
    answers: Floats
    users: Ints  # Tells apart the newcomers, whom `pairs` may number alike.


@dataclass(frozen=True, eq=False)
class Plan:
    kind: str
    description: str
    folds: Sequence[Holdout | Given]
    notes: list[str] = field(default_factory=list)
    since: float = -np.inf  # The first day tested, in a split by time.


def divide(ratings: Pairs, fold: Holdout | Given) -> Split:
    if isinstance(fold, Holdout):
        return hide(ratings, fold)
    return Split(ratings, replace(fold.pairs, history=ratings.by_user), fold.answers)


def check_choice(split: str | None, folds: int | None, seed: int) -> None:
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if split is not None and split not in SPLITS:
        raise InputError(
            f"There is no split called {split!r}.{nearest(str(split), SPLITS)} "
            f"Choose one of {', '.join(SPLITS)}."
        )
    if folds is not None and not (isinstance(folds, numbers.Integral) and 1 <= folds <= MOST_FOLDS):
        raise InputError(f"The number of folds must be from 1 to {MOST_FOLDS}, not {folds!r}.")


def plan_split(ratings: Pairs, split: str | None, folds: int | None, seed: int) -> Plan:
    """By time where possible, except that a number of folds alone asks for random ones."""
    folds = folds or 1
    if split == "time" or (split is None and folds == 1):
        if plan := _by_time(ratings, folds):
            return plan
        if split == "time":
            raise InputError(
                "The ratings have no times, or too few different ones for this split. "
                "Add a time column, ask for fewer folds, or choose the split 'random'."
            )
        note = (
            "The ratings have no times to split by, so the split is random. That tends to "
            "flatter a model that will be used on the future."
        )
        return replace(_by_lot("random", folds, seed), notes=[note])
    return _by_lot(split or "random", folds, seed)


def _by_time(ratings: Pairs, folds: int) -> Plan | None:
    """Consecutive periods, each predicted from all that came before it."""
    share = min(LATEST_SHARE, _MOST_REPLAYED / folds)
    found = (latest(ratings, share * (folds - fold)) for fold in range(folds))
    cuts = [cut for cut in found if cut is not None]
    if len({cut.since for cut in cuts}) < folds:
        return None
    ends = [*(cut.since for cut in cuts[1:]), np.inf]
    day = np.datetime64(int(np.floor(cuts[0].since)), "D")
    description = f"the ratings from {day} on, predicted from those before"
    if folds > 1:
        description = f"{folds} periods from {day} on, each predicted from all before it"
    if cuts[0].unlisted is not None:
        description += " (items not yet listed by then count as new)"
    periods = [replace(cut, until=end) for cut, end in zip(cuts, ends, strict=True)]
    return Plan("time", description, periods, since=cuts[0].since)


def _by_lot(split: str, folds: int, seed: int) -> Plan:
    name, things = _LOTS[split]
    parts = folds if folds > 1 else _PARTS_WITHOUT_FOLDS
    description = f"{folds} random folds" if folds > 1 else "a random fifth"
    ranges: list[dict] = [{name: fold_range(fold, parts)} for fold in range(folds)]
    holdouts = [Holdout(**between, seed=seed) for between in ranges]
    return Plan(split, f"{description} of the {things}, predicted from the rest", holdouts)
