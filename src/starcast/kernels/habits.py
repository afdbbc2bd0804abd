"""What a user's other ratings say about one pair: those most like it, and those nearest in time."""

from typing import Any

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel
from starcast.kernels.lanes import LANES, load, total

_ITEM, _CHAIN, _KIND, _TASTE, _PLACE, _TIME = range(6)
_SPANS = (1 / 1440, 1 / 24, 30.0)  # A minute, an hour and a month take a lane each.
_MOST_READ = 512  # Of a longer history, evenly spaced ratings stand for the rest.


@helper
def _count_bits(bits: np.uint64) -> Any:
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.float32(np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@helper
def _add(sums: Floats, respect: int, weight: Any, residual: float) -> None:
    sums[respect] += np.float32(weight)
    sums[LANES + respect] += np.float32(weight) * residual


@kernel
def weigh_history(
    begins: Ints,
    ends: Ints,
    item: Ints,
    time: Floats,
    own_keys: Ints,
    own_points: Floats,
    usual: Floats,
    past_item: Ints,
    past_rating: Floats,
    past_time: Floats,
    keys: Ints,
    points: Floats,
    levels: Floats,
    sums: Floats,
) -> None:
    """Add each respect's total weight, then its weighted residual, to each pair's row of `sums`.

    The respects take a lane each: item, chain, kind, taste, place, minute, hour and month. A
    rating's weight is its likeness to the pair in that respect.

    A pair's history is rows `begins:ends` of the past. An item's `keys` are its chain and a bit
    mask of its kinds; its `points` are a lane of unit taste, and a lane of place. A residual is a
    rating less the item's `levels` and the user's `usual` residual.
    """
    for pair in range(len(begins)):
        taste, place = load(own_points, pair * 2 * LANES), load(own_points, (pair * 2 + 1) * LANES)
        is_placed, is_dated, found = total(place * place) >= 0, not np.isnan(time[pair]), sums[pair]
        chain, kinds = own_keys[pair, 0], own_keys[pair, 1]
        for at in range(begins[pair], ends[pair], 1 + (ends[pair] - begins[pair]) // _MOST_READ):
            row = np.uint64(at)
            other = np.uint32(past_item[row])
            residual = past_rating[row] - levels[other] - usual[pair]
            point = np.int64(other) * 2 * LANES
            if other == item[pair]:
                _add(found, _ITEM, 1, residual)
            if chain != 0 and chain == keys[other, 0]:
                _add(found, _CHAIN, 1, residual)
            either = max(_count_bits(kinds | keys[other, 1]), np.float32(1))
            shared = _count_bits(kinds & keys[other, 1]) / either
            _add(found, _KIND, shared * shared, residual)
            alike = max(total(taste * load(points, point)), np.float32(0))
            _add(found, _TASTE, alike * alike * (alike * alike), residual)
            if is_placed:
                apart = place - load(points, point + LANES)
                distance = total(apart * apart)
                _add(found, _PLACE, 1 / (1 + distance) if distance >= 0 else 0.0, residual)
            if is_dated and not np.isnan(past_time[row]):
                days = abs(time[pair] - past_time[row])
                for lane in range(len(_SPANS)):
                    _add(found, _TIME + lane, _SPANS[lane] / (_SPANS[lane] + days), residual)
