"""Chooses lists on encoded data: a shortlist by the visit model, then the rating model's say."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from starcast.arrays import Floats, Ints, State
from starcast.data.pairs import Pairs
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.models.base import Model
from starcast.ranking.histories import ratings_behind
from starcast.ranking.shelf import Shelf

if TYPE_CHECKING:
    from starcast.kernels.shortlists import Aisles

_PAIRS_AT_ONCE = 100_000
_PEOPLE_AT_ONCE = 2_048
_SHORTEST = 10  # A shorter list is the head of one this long.
# The rating model has little to say of a person with few ratings, so they need few spare items.
_RATINGS_PER_SPARE, _MOST_SPARE = 3, 30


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
        """The most items that the rating model is asked about, per person."""
        if self.shelf is None:
            return len(self.candidates)
        return min(max(self.n, _SHORTEST) + _MOST_SPARE, len(self.candidates))

    @property
    def people_at_once(self) -> int:
        return min(1 + _PAIRS_AT_ONCE // max(self.considered, 1), _PEOPLE_AT_ONCE)

    @cached_property
    def _aisles(self) -> "Aisles":
        assert self.shelf is not None
        return self.shelf.aisles(self.candidates)

    def choose(self, people: Pairs, model: Model, state: State, engine: Engine) -> Choice:
        """`people` has one pair per person, whatever its item."""
        own, scale, shelf = ratings_behind(people), people.scale, self.shelf
        if shelf is None:
            person, item = self._everything(own, people.items.size + people.items.newcomers.size)
        else:
            wanted = max(self.n, _SHORTEST) + own.counts // _RATINGS_PER_SPARE
            lengths = np.minimum(wanted, self.considered)
            person, item, visit = shelf.shortlist(own, self._aisles, lengths, self.include_rated)
        if not len(item):
            return Choice(person, item, np.empty(0, int), np.empty(0))
        pairs = paired(people, person, item)
        merit = stars = np.asarray(model.predict(state, pairs, engine), float)
        if shelf is not None:
            merit = visit + shelf.liking_beyond_usual(item, scale.clip(stars))
        rows, rank = _best_rows(person, merit, self.n)
        return Choice(person[rows], item[rows], rank, scale.clip(stars[rows]))

    def _everything(self, own: Shard, items: int) -> tuple[Ints, Ints]:
        wanted = np.ones((own.size, len(self.candidates)), bool)
        if not self.include_rated:
            column = np.full(items, -1)
            column[self.candidates] = np.arange(len(self.candidates))
            rated = column[own.other]
            wanted[own.own[rated >= 0], rated[rated >= 0]] = False
        person, position = np.nonzero(wanted)
        return person, self.candidates[position]


def paired(people: Pairs, person: Ints, item: Ints) -> Pairs:
    """Pairs of some of these people with other items."""
    pairs = people.select(person)
    return replace(pairs, items=replace(pairs.items, index=item))


def _best_rows(person: Ints, merit: Floats, n: int) -> tuple[Ints, Ints]:
    """Each person's `n` best rows and their ranks. Ties keep their order."""
    counts = np.bincount(person)
    starts = np.cumsum(counts) - counts
    cost = np.full((len(counts), counts.max()), np.inf)
    cost[person, np.arange(len(person)) - starts[person]] = -merit
    order = np.argsort(cost, axis=1, kind="stable")[:, :n]
    owner, place = np.nonzero(order < counts[:, None])
    return starts[owner] + order[owner, place], place + 1
