"""The range of the ratings and, where they are discrete, their levels."""

from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats, Ints

MOST_LEVELS = 21  # Half stars from 0 to 10.
_RATINGS_PER_UNEVEN_LEVEL = 20
_NARROWEST = 1e-3  # On a narrower scale, rounding would make levels of any values.


@dataclass(frozen=True, eq=False)
class Scale:
    low: float
    high: float
    levels: Floats  # Ascending; empty on a continuous scale.

    @classmethod
    def of(cls, low: float, high: float, distinct: Floats, ratings: int) -> "Scale":
        """The scale of so many `ratings`, given the distinct values among them."""
        seen = np.unique(np.round(np.append(distinct, [low, high]).astype(float), 6))
        if 1 < len(seen) <= MOST_LEVELS and high - low >= _NARROWEST:
            for steps in range(1, MOST_LEVELS):
                place = (seen - low) / (high - low) * steps
                if np.abs(place - np.round(place)).max() < 1e-4:
                    return cls(low, high, np.round(np.linspace(low, high, steps + 1), 6))
            if ratings >= _RATINGS_PER_UNEVEN_LEVEL * len(seen):
                return cls(low, high, seen)
        return cls(low, high, np.empty(0))

    @property
    def is_discrete(self) -> bool:
        return len(self.levels) > 0

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def liked_from(self) -> float:
        """The top 30% of the scale counts as liking: 4 or 5 stars of five."""
        return self.low + 0.7 * self.width - 1e-6

    def clip(self, values: Floats) -> Floats:
        return np.clip(values, self.low, self.high)

    def codes(self, ratings: Floats) -> Ints:
        """The position of each rating's nearest level."""
        return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, ratings)
