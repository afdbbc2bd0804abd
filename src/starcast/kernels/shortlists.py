"""Each person's likeliest visits, found exactly without scoring every item.

    score = appeal[item] + pull[person, area of item] + taste[person] . traits[item]
            + (the person's label weights) . (the item's labels)

Traits and labels have at most unit length, so the last two terms cannot exceed the lengths of the
person's two vectors. Within an area items come by falling appeal, and a scan stops at the first
that could not make the list even so.
"""

from typing import NamedTuple

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.kernels.compiling import helper, kernel
from starcast.kernels.lanes import LANES, load, spread, total

# All areas are scanned down to one level, then to a lower one, so that the bar rises early.
_FIRST_STEP = 1.0
_LOWEST = np.float32(-1e6)


class Labels(NamedTuple):
    """Item i carries `ids[starts[i]:starts[i + 1]]`, with `values`."""

    starts: Ints
    ids: Ints
    values: Floats
    usual: Floats  # Per label, its mean value over all visits.


class Histories(NamedTuple):
    """Person p rated `items[starts[p]:starts[p + 1]]`, whose labels count by `weights`."""

    starts: Ints
    items: Ints
    weights: Floats


class Aisles(NamedTuple):
    """The candidates of area a are `items[starts[a]:starts[a + 1]]`, by falling `appeal`."""

    starts: Ints
    items: Ints
    appeal: Floats


class _Lists(NamedTuple):
    """Person p has `items[starts[p]:starts[p + 1]]`, as a heap with the lowest score first."""

    starts: Ints
    items: Ints
    scores: Floats


class _Scratch(NamedTuple):
    favour: Floats  # Per label.
    rated_by: Ints  # Per item: the latest person to have rated it.
    firsts: Floats  # Per area, like the rest: the highest appeal.
    tops: Floats  # The appeal and pull of the best item not yet read,
    cursors: Ints  # and its position.
    chosen: Ints


def label_matches(labels: Labels, own: Histories, items: Ints) -> Floats:
    """How well each of a row of `items` matches that row's person."""
    matches = np.empty(items.shape, np.float32)
    _label_matches(labels, own, items, np.empty_like(labels.usual), matches)
    return matches


def best_items(
    aisles: Aisles,
    traits: Floats,
    labels: Labels,
    own: Histories,
    taste: Floats,
    pull: Floats,
    lengths: Ints,
    include_rated: bool,
) -> tuple[Ints, Floats]:
    """Each person's best items and their scores, end to end and in no order.

    `lengths` are all above 0, or all 0. A list that cannot be filled is padded with -1.
    """
    starts = np.append(0, np.cumsum(lengths))
    lists = _Lists(
        starts, np.full(starts[-1], -1, np.int32), np.full(starts[-1], -np.inf, np.float32)
    )
    if starts[-1]:
        filled, areas = np.diff(aisles.starts) > 0, len(aisles.starts) - 1
        scratch = _Scratch(
            np.empty_like(labels.usual),
            np.full(len(traits), -1, np.int32),
            np.where(filled, aisles.appeal.take(aisles.starts[:-1], mode="clip"), -np.inf),
            np.empty(areas, np.float32),
            np.empty(areas, np.int64),
            np.empty(areas + 1, np.uint32),
        )
        _best_items(aisles, traits, labels, own, taste, pull, include_rated, scratch, lists)
    return lists.items, lists.scores


@helper
def _favour(labels: Labels, own: Histories, person: int, favour: Floats) -> float:
    """Fill in how much more than usual a person picks each label. Returns a bound on matches."""
    weight = np.float32(0)
    for row in range(own.starts[person], own.starts[person + 1]):
        weight += own.weights[row]
    for label in range(len(favour)):
        favour[label] = -weight * labels.usual[label]
    for row in range(own.starts[person], own.starts[person + 1]):
        item = own.items[row]
        for at in range(labels.starts[item], labels.starts[item + 1]):
            favour[labels.ids[at]] += own.weights[row] * labels.values[at]
    squares = np.float32(0)
    for label in range(len(favour)):
        liked = favour[label] if favour[label] > 0 else np.float32(0)
        squares += liked * liked
    return np.sqrt(squares)


@helper
def _match(labels: Labels, favour: Floats, item: int) -> float:
    match = np.float32(0)
    for at in range(np.uint64(labels.starts[item]), np.uint64(labels.starts[item + 1])):
        match += favour[np.uint32(labels.ids[at])] * labels.values[at]
    return match  # type: ignore[return-value]


@helper
def _product(left: Floats, left_row: int, right: Floats, right_row: int) -> float:
    width, sums = left.shape[1], spread(0)
    for at in range(0, width, LANES):
        sums += load(left, left_row * width + at) * load(right, right_row * width + at)
    return total(sums)


@helper
def _replace_worst(lists: _Lists, person: int, item: int, score: float) -> None:
    starts, items, scores = lists
    one = np.uint64(1)
    first, stop = np.uint64(starts[person]), np.uint64(starts[person + 1])
    place, child = first, first + one
    while child < stop:
        if child + one < stop:
            child += np.uint64(scores[child + one] < scores[child])
        if scores[child] >= score:
            break
        items[place], scores[place] = items[child], scores[child]
        place, child = child, child + (child - first) + one
    items[place], scores[place] = item, score


@kernel
def _label_matches(
    labels: Labels, own: Histories, items: Ints, favour: Floats, matches: Floats
) -> None:
    for person in range(len(items)):
        _favour(labels, own, person, favour)
        for place in range(items.shape[1]):
            matches[person, place] = _match(labels, favour, items[person, place])


@helper
def _areas_above(tops: Floats, level: np.float32, chosen: Ints) -> int:
    """List the areas whose best unread item reaches `level`, with no branch to mispredict."""
    count = np.uint64(0)
    for area in range(len(tops)):
        chosen[count] = area
        count += np.uint64(tops[area] >= level)
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _best_items(
    aisles: Aisles,
    traits: Floats,
    labels: Labels,
    own: Histories,
    taste: Floats,
    pull: Floats,
    include_rated: bool,
    scratch: _Scratch,
    lists: _Lists,
) -> None:
    favour, rated_by, firsts, tops, cursors, chosen = scratch
    for person in range(len(taste)):
        if not include_rated:
            for row in range(own.starts[person], own.starts[person + 1]):
                rated_by[own.items[row]] = person
        by_labels = _favour(labels, own, person, favour)
        reach = by_labels + np.sqrt(_product(taste, person, taste, person))
        level = bar = np.float32(-np.inf)  # The bar is the score to beat for a place in the list.
        for area in range(len(tops)):
            cursors[area] = aisles.starts[area]
            tops[area] = firsts[area] + pull[person, area]
        for area in range(len(tops)):
            level = max(level, tops[area])
        step = np.float32(_FIRST_STEP)
        while level > max(bar - reach, _LOWEST):
            level = max(level - step, bar - reach)
            step += step
            for turn in range(_areas_above(tops, level, chosen)):
                area = chosen[turn]
                first, stop, near = cursors[area], aisles.starts[area + 1], pull[person, area]
                tops[area] = -np.inf
                for at in range(np.uint64(first), np.uint64(stop)):
                    score = aisles.appeal[at] + near
                    if score < level:
                        cursors[area], tops[area] = at, score
                        break
                    item = aisles.items[at]
                    score += _product(taste, person, traits, item)
                    if score + by_labels > bar:
                        score += _match(labels, favour, item)
                        if score > bar and rated_by[np.uint32(item)] != person:
                            _replace_worst(lists, person, item, score)
                            bar = lists.scores[lists.starts[person]]
