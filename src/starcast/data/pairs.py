"""The numeric form of a table of ratings or of pairs to predict: what models see."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from starcast.arrays import Bools, Floats, Ints
from starcast.data.scale import Scale
from starcast.data.shards import Shard

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SEGMENTS = ("known", "new-user", "new-item", "both-new")


@dataclass(frozen=True, eq=False)
class Tokens:
    """One group of labels: entity `e` carries `ids[starts[e]:starts[e + 1]]`, ascending."""

    starts: Ints
    ids: Ints
    labels: list[str]

    @cached_property
    def owners(self) -> Ints:
        """The entity that carries each of `ids`."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def matrix(self) -> "csr_array":
        """Entities by labels, with a 1 where the entity carries the label."""
        from scipy.sparse import csr_array

        shape = len(self.starts) - 1, len(self.labels)
        return csr_array((np.ones(len(self.ids), np.float32), self.ids, self.starts), shape)

    def followed_by(self, more: "Tokens") -> "Tokens":
        starts = np.append(self.starts, self.starts[-1] + more.starts[1:])
        return Tokens(starts, np.append(self.ids, more.ids), self.labels)

    def take(self, rows: Ints) -> "Tokens":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(lengths))
        cells = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return Tokens(starts, self.ids[cells], self.labels)


@dataclass(frozen=True, eq=False)
class Attributes:
    """What is known of `size` users or items. A missing number is NaN."""

    size: int
    groups: dict[str, Tokens] = field(default_factory=dict)
    numbers: dict[str, Floats] = field(default_factory=dict)

    def number(self, name: str) -> Floats:
        return self.numbers[name] if name in self.numbers else np.full(self.size, np.nan)

    def blank(self, size: int) -> "Attributes":
        """The same columns for entities of whom nothing is known."""
        starts, none = np.zeros(size + 1, np.int64), np.empty(0, np.int32)
        groups = {name: Tokens(starts, none, t.labels) for name, t in self.groups.items()}
        return Attributes(size, groups, dict.fromkeys(self.numbers, np.full(size, np.nan)))

    @cached_property
    def stranger(self) -> "Attributes":
        """One blank entity, which stands for every unknown id that comes with no attributes."""
        return self.blank(1)

    def take(self, rows: Ints) -> "Attributes":
        groups = {name: tokens.take(rows) for name, tokens in self.groups.items()}
        return Attributes(len(rows), groups, {n: v[rows] for n, v in self.numbers.items()})


@dataclass(frozen=True, eq=False)
class Side:
    """The users, or the items, of some pairs.

    A model is fitted on `size` entities, some of which may have no ratings. When it predicts,
    an index of `size` or more points into `newcomers`. `take` hides the difference.
    """

    index: Ints  # One per pair.
    attributes: Attributes
    counts: Ints  # Training ratings per fitted entity.
    newcomers: Attributes

    @classmethod
    def of(cls, index: Ints, attributes: Attributes) -> "Side":
        """The side of training ratings."""
        counts = np.bincount(index, minlength=attributes.size)
        return cls(index, attributes, counts, attributes.stranger)

    @property
    def size(self) -> int:
        return self.attributes.size

    @property
    def is_new(self) -> Bools:
        """Per pair, whether its entity has no training rating."""
        return self.take(self.counts) == 0

    def take(self, fitted: Floats, newcomers: Floats | float = 0) -> Floats:
        """Per pair, its entity's row of `fitted`, or else of `newcomers` (an array or a value)."""
        values = fitted.take(self.index, axis=0, mode="clip")
        outside = np.flatnonzero(self.index >= self.size)
        if len(outside):
            rows = self.index[outside] - self.size
            values[outside] = newcomers[rows] if isinstance(newcomers, np.ndarray) else newcomers
        return values

    def number(self, name: str) -> Floats:
        """Per pair, one numeric attribute of its entity."""
        return self.take(self.attributes.number(name), self.newcomers.number(name))

    def sums(self, values: Floats) -> Floats:
        """Per fitted entity, the total of `values` over its training pairs."""
        return np.bincount(self.index, values, self.size)

    def select(self, rows: Ints | slice) -> "Side":
        return Side(self.index[rows], self.attributes, self.counts, self.newcomers)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Ratings to fit on, or pairs to predict.

    Pairs to predict have no `rating`. They come with the `history` that the model was fitted
    on, so that no model has to keep its own copy.
    """

    users: Side
    items: Side
    scale: Scale
    rating: Floats  # float32; empty in pairs to predict.
    time: Floats  # Days since 1970, NaN where unknown.
    history: Shard | None = None  # The training ratings, by user.
    given: Shard | None = None  # More ratings by one user, `given.first`, to fold in.

    def __len__(self) -> int:
        return len(self.users.index)

    @cached_property
    def has_times(self) -> bool:
        """Whether most pairs are dated, and not all alike."""
        dated = self.time[~np.isnan(self.time)]
        return 2 * len(dated) > len(self) and bool(dated.min() < dated.max())

    @cached_property
    def by_user(self) -> Shard:
        """These ratings, grouped by user with items ascending."""
        return self.by_item.transposed(self.users.size)

    @cached_property
    def by_item(self) -> Shard:
        """These ratings, grouped by item with users ascending, whatever order they came in."""
        unordered = Shard.of(
            self.users.index, self.items.index, self.rating, self.time, self.users.size
        )
        return unordered.transposed(self.items.size)

    @property
    def segments(self) -> Ints:
        """Per pair, its position in `SEGMENTS`."""
        return self.users.is_new + 2 * self.items.is_new.astype(np.int8)

    def select(self, rows: Ints | slice) -> "Pairs":
        """Some of the pairs to predict. To train on a part of the ratings, see `hiding`."""
        users, items = self.users.select(rows), self.items.select(rows)
        return replace(self, users=users, items=items, time=self.time[rows])
