"""What a user's other ratings say about one pair: those most like it, and those nearest in time."""

from typing import Any

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel
from starcast.kernels.lanes import LANES, load, spread, store, total

_MOST_READ = 512  # Of a longer history, evenly spaced ratings stand for the rest.


@helper
def _count_bits(bits: np.uint64) -> Any:
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.float32(np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56)))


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
    likeness: Floats,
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
        weights, residuals = load(sums, pair * 2 * LANES), load(sums, (pair * 2 + 1) * LANES)
        taste, place = load(own_points, pair * 2 * LANES), load(own_points, (pair * 2 + 1) * LANES)
        for row in range(begins[pair], ends[pair], 1 + (ends[pair] - begins[pair]) // _MOST_READ):
            other = past_item[row]
            kinds = own_keys[pair, 1], keys[other, 1]
            shared = _count_bits(kinds[0] & kinds[1]) / max(_count_bits(kinds[0] | kinds[1]), 1)
            alike = max(total(taste * load(points, other * 2 * LANES)), 0)
            apart = place - load(points, (other * 2 + 1) * LANES)
            distance, days = total(apart * apart), abs(time[pair] - past_time[row])
            likeness[0] = other == item[pair]
            likeness[1] = own_keys[pair, 0] != 0 and own_keys[pair, 0] == keys[other, 0]
            likeness[2], likeness[3] = shared * shared, alike**4
            likeness[4] = 1 / (1 + distance) if distance >= 0 else 0
            for lane, span in enumerate((1 / 1440, 1 / 24, 30.0)):
                likeness[5 + lane] = span / (span + days) if days >= 0 else 0
            weight = load(likeness, 0)
            weights += weight
            residuals += weight * spread(past_rating[row] - levels[other] - usual[pair])
        store(sums, pair * 2 * LANES, weights)
        store(sums, (pair * 2 + 1) * LANES, residuals)
