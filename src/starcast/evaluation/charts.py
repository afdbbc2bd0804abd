"""The geometry of the report's charts, in percent of a plot, so that they fit any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats
from starcast.data.pairs import Pairs, Side
from starcast.evaluation.held_out import HeldOut, sample

KNOWN_PERCENT = 68  # Of each side of the known-against-unknown picture.


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float]) -> "Axis":
        ordered = sorted(values)
        margin = 0.07 * (ordered[-1] - ordered[0]) or 0.1
        return cls(ordered[0] - margin, ordered[-1] + margin)

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round values: where each stands and how it reads."""
        rough = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(n * step), f"{n * step:.{decimals}f}") for n in steps]


@dataclass(frozen=True)
class Point:
    x: float
    y: float  # From the top.
    tip: str


@dataclass(frozen=True)
class Lines:
    """A line for each model."""

    x_ticks: list[tuple[float, str]]
    y: Axis
    series: dict[str, list[Point]]

    @classmethod
    def over_groups(
        cls, labels: Sequence[str], pairs: Sequence[int], errors: dict[str, list[float]]
    ) -> "Lines":
        y = Axis.around(value for values in errors.values() for value in values)
        places = [round(100 * (n + 0.5) / len(labels), 2) for n in range(len(labels))]
        series = {
            name: [
                Point(x, 100 - y.at(value), f"{name}, {label}: {value:.4f} on {count:,} pairs")
                for x, value, label, count in zip(places, values, labels, pairs, strict=True)
            ]
            for name, values in errors.items()
        }
        return cls(list(zip(places, labels, strict=True)), y, series)

    @classmethod
    def calibration(cls, curves: dict[str, tuple[Floats, Floats]]) -> "Lines":
        axis = Axis.around(np.concatenate([np.append(*curve) for curve in curves.values()]))
        series = {
            name: [
                Point(axis.at(x), 100 - axis.at(y), f"{name}: predicted {x:.2f}, given {y:.2f}")
                for x, y in zip(*curve, strict=True)
            ]
            for name, curve in curves.items()
        }
        return cls(axis.ticks, axis, series)


def known_against_unknown(held_out: HeldOut) -> tuple[str, str]:
    """SVG paths of dots for training ratings and test pairs: items across and users down."""
    random = np.random.default_rng(0)

    def place(side: Side) -> Floats:
        """Busy entities come first, and those with no training rating have their own band."""
        rank = np.argsort(np.argsort(-side.counts, kind="stable")) + random.random(side.size)
        known = side.take(rank / np.count_nonzero(side.counts)) * (KNOWN_PERCENT - 2) + 1
        new = random.uniform(KNOWN_PERCENT + 1, 99, len(known))
        return np.where(side.is_new, new, known)

    def dots(pairs: Pairs) -> str:
        places = zip(place(pairs.items), place(pairs.users), strict=True)
        return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in places)

    return dots(held_out.train_sample), dots(sample(held_out.tests[0], 0))
