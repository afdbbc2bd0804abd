"""The regressors of an entity's prior, from its attributes and its activity."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from starcast.arrays import Bools, Floats, Ints, State
from starcast.data import roles
from starcast.data.pairs import Attributes
from starcast.data.published import ELSEWHERE_COUNT, ELSEWHERE_MEAN
from starcast.data.shards import Shard

CLASSES = 9
BASE, ACTIVITY, ELSEWHERE = "(base)", "(activity)", "(ratings elsewhere)"
_NOT_PLAIN = (
    roles.PUBLISHED_MEAN,
    roles.PUBLISHED_COUNT,
    ELSEWHERE_MEAN,
    ELSEWHERE_COUNT,
    roles.OPEN,
)
_KNOT_SHARES = np.array([0, 0.02, 0.1, 0.22, 0.36, 0.5, 0.64, 0.78, 0.9, 0.97, 0.995])
_ELSEWHERE_KNOTS = np.log([1, 3, 10, 40])
_OFFSET_KNOTS = np.array([-1.5, -0.8, -0.3, 0, 0.3, 0.6, 1.0])


class Block(NamedTuple):
    """Sparse columns whose weights share a variance."""

    name: str
    width: int
    entities: Ints
    columns: Ints
    values: Floats

    def holders(self, size: int) -> Bools:
        """Per entity, whether it has any of these columns."""
        return np.bincount(self.entities, minlength=size) > 0


def plan(attributes: Attributes, counts: Ints, center: float, spread: float) -> State:
    """Fix the columns, so that replays and newcomers get the same ones."""
    rated = np.flatnonzero(counts)
    rated = rated[:: 1 + len(rated) // 50_000]
    knots = {}
    for name, values in _plain_numbers(attributes, counts).items():
        known = values[rated][~np.isnan(values[rated])]
        if len(known):
            knots[name] = np.unique(np.quantile(known, _KNOT_SHARES, method="lower"))
    knots = {name: found for name, found in knots.items() if len(found) > 1}
    # A label that all carry says nothing, and word pairs add nothing to words and whole names.
    groups = {
        name: len(tokens.labels)
        for name, tokens in attributes.groups.items()
        if not name.endswith(" word pairs")
        and (len(tokens.labels) > 1 or len(tokens.ids) < 0.9 * attributes.size)
    }
    elsewhere = bool(np.isfinite(attributes.number(ELSEWHERE_MEAN)).any())
    # A newcomer met through a rating is likelier to become active than the average entity is.
    usual = np.average(np.log(activity(attributes, counts)[rated]), weights=np.sqrt(counts[rated]))
    return {
        "groups": groups,
        "knots": knots,
        "elsewhere": [center, spread] if elsewhere else [],
        "usual_activity": float(np.exp(usual)),
        "always_published": bool(
            np.isnan(attributes.number(roles.PUBLISHED_COUNT)[rated]).mean() < 0.01
        ),
    }


def blocks(plan: State, attributes: Attributes, counts: Ints) -> Iterator[Block]:
    everyone = np.arange(attributes.size)
    yield Block(BASE, 1, everyone, np.zeros_like(everyone), np.ones(attributes.size))
    numbers = _plain_numbers(attributes, counts)
    unknown = (counts == 0) & np.isnan(attributes.number(roles.PUBLISHED_COUNT))
    numbers[ACTIVITY][unknown] = plan["usual_activity"]
    for name, knots in plan["knots"].items():
        yield _between_knots(name, numbers[name], knots)
    if plan["elsewhere"]:
        center, spread = plan["elsewhere"]
        offset = (attributes.number(ELSEWHERE_MEAN) - center) / spread
        count = attributes.number(ELSEWHERE_COUNT)
        # The more ratings stand behind it, the more the offset counts; by how much is learned.
        slope = _between_knots(ELSEWHERE, np.log(count), _ELSEWHERE_KNOTS)
        yield slope._replace(values=slope.values * offset[slope.entities])
        # The curve is pinned at no offset, so that a newcomer's unknown average reads as average.
        curve = _between_knots(ELSEWHERE, offset * count / (count + 3), _OFFSET_KNOTS)
        yield curve._replace(values=curve.values * (_OFFSET_KNOTS != 0)[curve.columns])
    for name, width in plan["groups"].items():
        tokens = attributes.groups[name]
        fitted = tokens.ids < width  # An update may have added labels, which have no weights.
        owners = tokens.owners[fitted]
        yield Block(name, width, owners, tokens.ids[fitted], np.bincount(owners)[owners] ** -0.5)


def weighted_blocks(
    side: State, attributes: Attributes, counts: Ints
) -> Iterator[tuple[Block, Floats]]:
    """Each block with its rows of a fitted side's weights."""
    offset = 0
    for block in blocks(side["plan"], attributes, counts):
        yield block, side["weights"][offset : offset + block.width]
        offset += block.width


def embedding_blocks(embedding: Floats, counts: Ints) -> Iterator[Block]:
    """Bands of who-rated-what. They are centred, so that an entity with no ratings is average."""
    rated, start = np.flatnonzero(counts), 0
    while start < embedding.shape[1]:
        band = embedding[rated, start : max(4, 2 * start)]
        band = band - band.mean(axis=0)
        band /= max(np.sqrt(np.square(band).sum(axis=1).mean()), 1e-6)
        width = band.shape[1]
        columns = np.tile(np.arange(width, dtype=np.int32), len(rated))
        yield Block("", width, np.repeat(rated.astype(np.int32), width), columns, band.ravel())
        start += width


def matrix(found: list[Block], size: int, *, by_entity: bool) -> Shard:
    """The blocks side by side, compressed by row or by column. `rating` holds the values."""
    offsets = np.cumsum([0, *(block.width for block in found)])
    entities = np.concatenate([block.entities for block in found], dtype=np.int32)
    columns = np.concatenate(
        [block.columns + int(at) for block, at in zip(found, offsets, strict=False)], dtype=np.int32
    )
    values = np.concatenate([block.values for block in found], dtype=np.float32)
    if by_entity:
        return Shard.of(entities, columns, values, np.empty(0), size)
    return Shard.of(columns, entities, values, np.empty(0), int(offsets[-1]))


def classes(attributes: Attributes, counts: Ints) -> Ints:
    """Entities with a like number of ratings share a spread of effects and a level of noise."""
    return np.minimum(np.log2(activity(attributes, counts)), CLASSES - 1).astype(np.intp)


def presumed_counts(plan: State, attributes: Attributes, counts: Ints) -> Floats:
    """Where nearly all come with a published count, a newcomer without one is no novice."""
    unknown = np.isnan(attributes.number(roles.PUBLISHED_COUNT)) & plan["always_published"]
    return np.maximum(counts, unknown * plan["usual_activity"])


def activity(attributes: Attributes, counts: Ints) -> Floats:
    """The number of ratings, at hand or not. A newcomer is about to have one."""
    return np.fmax(attributes.number(roles.PUBLISHED_COUNT), np.maximum(counts, 1))


def _plain_numbers(attributes: Attributes, counts: Ints) -> dict[str, Floats]:
    derived = {ACTIVITY: activity(attributes, counts)}
    return derived | {
        name: values
        for name, values in attributes.numbers.items()
        if name not in _NOT_PLAIN and not name.startswith(roles.VOTES_PREFIX)
    }


def _between_knots(name: str, values: Floats, knots: Floats) -> Block:
    """Share each value between its two nearest knots, which makes its effect a broken line."""
    known = np.flatnonzero(~np.isnan(values)).astype(np.int32)
    place = np.interp(values[known], knots, np.arange(len(knots))).astype(np.float32)
    upper_share, lower = np.modf(place)
    between = np.flatnonzero(upper_share)
    return Block(
        name,
        len(knots),
        np.append(known, known[between]),
        np.append(lower, lower[between] + 1).astype(np.int32),
        np.append(1 - upper_share, upper_share[between]),
    )
