"""The standard normal by table look-up, and random numbers that need no state.

A draw is a hash of its key and its counter, so it is the same on any thread or machine.
"""

import math
from statistics import NormalDist

import numpy as np

from starcast.kernels.compiling import helper

REACH = 7.0  # Beyond this many deviations, a tail is treated as empty.
_STEPS_PER_UNIT = 128
_GRID = np.arange(-REACH * _STEPS_PER_UNIT, REACH * _STEPS_PER_UNIT + 2) / _STEPS_PER_UNIT
_BELOW = np.array([math.erfc(-x / math.sqrt(2)) / 2 for x in _GRID.tolist()])
_SHARES = 2048
_TAIL = 8 / _SHARES
_QUANTILES = np.array([0, *map(NormalDist().inv_cdf, (np.arange(1, _SHARES) / _SHARES).tolist())])


@helper
def mixed(key: np.uint64, counter: int | np.uint64) -> np.uint64:
    """SplitMix64: a new key from a key and a counter."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def uniform(key: np.uint64, counter: int | np.uint64) -> float:
    return (float(np.int64(mixed(key, counter) >> np.uint64(12))) + 0.5) * 2.0**-52


@helper
def normal(key: np.uint64, counter: int) -> float:
    return quantile(uniform(key, counter))


@helper
def below(x: float) -> tuple[float, float]:
    """The chance of a value below `x`, and the density there."""
    place = (min(max(x, -REACH), REACH) + REACH) * _STEPS_PER_UNIT
    step = np.uint64(np.int64(place))
    rise = _BELOW[step + np.uint64(1)] - _BELOW[step]
    return _BELOW[step] + rise * (place - np.int64(step)), rise * _STEPS_PER_UNIT


@helper
def quantile(share: float) -> float:
    tail = min(share, 1 - share)
    if tail < _TAIL:
        # Abramowitz and Stegun 26.2.23, good to 0.0005.
        t = math.sqrt(-2 * math.log(max(tail, 1e-16)))
        x = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (
            1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
        )
        return x if share > 0.5 else -x
    place = share * _SHARES
    step = np.uint64(np.int64(place))
    low = _QUANTILES[step]
    return low + (_QUANTILES[step + np.uint64(1)] - low) * (place - np.int64(step))
