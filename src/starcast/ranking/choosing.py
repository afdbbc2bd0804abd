"""Chooses lists on encoded data: a shortlist by the visit model, then the rating model's say."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data.pairs import Pairs
from starcast.data.shards import Shard
from starcast.ranking.shelf import Shelf

_PAIRS_AT_ONCE = 100_000
_LIKING_SPREAD = 0.15  # Of the scale's width: how softly the chance of liking rises with stars.


@dataclass(frozen=True, eq=False)
class Choice:
    """Lists laid end to end, each best first."""

    person: Ints  # Positions among the people asked about.
    item: Ints
    rank: Ints
    stars: Floats


@dataclass(frozen=True, eq=False)
class Chooser:
    candidates: Ints
    shelf: Shelf | None  # None ranks by stars alone.
    n: int
    include_rated: bool = False

    @property
    def considered(self) -> int:
        """How many items the rating model is asked about, per person."""
        if self.shelf is None:
            return len(self.candidates)
        return min(self.n + max(5, self.n // 2), len(self.candidates))

    @property
    def people_at_once(self) -> int:
        return max(1, _PAIRS_AT_ONCE // max(self.considered, 1))

    def choose(self, people: Pairs, own: Shard, score: Callable[[Pairs], Floats]) -> Choice:
        """`people` has one pair per person, whatever its item, and `own` has their ratings."""
        if self.shelf is None:
            person, item = self._everything(own, people.items.size + people.items.newcomers.size)
        else:
            person, item, visit = self.shelf.shortlist(
                own, self.candidates, self.considered, self.include_rated
            )
        merit = stars = score(paired(people, person, item)) if len(item) else np.empty(0)
        if self.shelf is not None:
            spread = _LIKING_SPREAD * people.scale.width or 1
            merit = visit - np.logaddexp(0, (people.scale.liked_from - stars) / spread)
        rows, rank = _best_rows(person, merit, self.n)
        return Choice(person[rows], item[rows], rank, stars[rows])

    def _everything(self, own: Shard, items: int) -> tuple[Ints, Ints]:
        wanted = np.ones((own.size, len(self.candidates)), bool)
        if not self.include_rated:
            column = np.full(items, -1)
            column[self.candidates] = np.arange(len(self.candidates))
            rated = column[own.other]
            wanted[(own.own - own.first)[rated >= 0], rated[rated >= 0]] = False
        person, position = np.nonzero(wanted)
        return person, self.candidates[position]


def paired(people: Pairs, person: Ints, item: Ints) -> Pairs:
    """Pairs of some of these people with other items."""
    pairs = people.select(person)
    return replace(pairs, items=replace(pairs.items, index=item.astype(np.int32, copy=False)))


def ratings_of(history: Shard, users: Ints) -> Shard:
    """The ratings of some users, numbered from 0. A user outside the history has none."""
    first = history.starts[np.minimum(users, history.size)]
    counts = history.starts[np.minimum(users + 1, history.size)] - first
    starts = np.append(0, np.cumsum(counts))
    rows = np.repeat(first - starts[:-1], counts) + np.arange(starts[-1])
    return Shard(0, starts, history.other[rows], history.rating[rows], history.time[rows])


def _best_rows(person: Ints, merit: Floats, n: int) -> tuple[Ints, Ints]:
    """Each person's `n` best rows and their ranks. Ties keep their order."""
    counts = np.bincount(person)
    starts = np.cumsum(counts) - counts
    cost = np.full((len(counts), counts.max(initial=0)), np.inf)
    cost[person, np.arange(len(person)) - starts[person]] = -merit
    order = np.argsort(cost, axis=1, kind="stable")[:, :n]
    owner, place = np.nonzero(order < counts[:, None])
    return starts[owner] + order[owner, place], place + 1
