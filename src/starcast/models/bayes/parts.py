"""One prediction as parts that add up, in stars."""

import numpy as np

from starcast.arrays import State
from starcast.data import roles
from starcast.data.pairs import Pairs, Side
from starcast.models.bayes import features, link
from starcast.models.bayes.scoring import Latent
from starcast.models.capabilities import Part

_PLACES = ("map ", roles.POSTCODE, roles.LATITUDE, roles.LONGITUDE, "city", "state", "neighborhood")
_CHAIN, _KIND, _PLACE = "Its name, or its chain", "Its categories", "Its location"
_POPULARITY, _OTHER = "Its popularity", "Its other attributes"
_RECORD = "This item's own record"


def parts_of(state: State, pair: Pairs, latent: Latent) -> list[Part]:
    """Each latent term is measured from its average over the training ratings. The link bends,
    so all are turned into stars at one rate: that from the overall mean to the prediction."""
    to_stars, items = state["link"], state["items"]
    user_ratings, item_ratings = (int(s.take(s.counts)[0]) for s in (pair.users, pair.items))
    user_ratings += 0 if pair.given is None else len(pair.given.rating)
    terms = _item_attributes(items, pair.items)
    record = latent.item[0] - items["mean_effect"] - sum(part.value for part in terms)
    if item_ratings:
        terms.append(Part(_RECORD, record, item_ratings))
    else:
        terms.append(Part("Being new, with no record yet", record, 0))
    taste = latent.taste + latent.item * latent.user_sensitivity
    terms.append(Part("This person's taste for such items", taste[0], user_ratings))
    if state["timeline"] and len(state["timeline"]["drifts"]):
        terms.append(Part("The date, and the mood that day", latent.drift[0] + latent.mood[0]))

    grid = np.linspace(-6, 6, 241)
    curve = link.expected(to_stars, pair.scale, grid, np.repeat(latent.deviation, len(grid)))
    distance = float(latent.mean[0] - np.interp(to_stars["center"], curve, grid))
    stars = link.expected(to_stars, pair.scale, latent.mean, latent.deviation)[0]
    rate = (stars - to_stars["center"]) / distance if abs(distance) > 1e-3 else to_stars["spread"]
    parts = [part._replace(value=float(part.value * rate)) for part in terms]
    generosity = float(stars - to_stars["center"] - sum(part.value for part in parts))
    return [
        Part("The overall mean", to_stars["center"], int(pair.users.counts.sum())),
        Part("This person's generosity", generosity, user_ratings),
        *parts,
    ]


def _item_attributes(items: State, side: Side) -> list[Part]:
    index = int(side.index[0])
    source, row = (
        (side.attributes, index) if index < side.size else (side.newcomers, index - side.size)
    )
    attributes = source.take(np.array([row]))
    values: dict[str, float] = {}
    blocks = features.weighted_blocks(items, attributes, side.take(side.counts))
    is_new = not side.take(side.counts)[0]
    for (block, weights), average, fill in zip(
        blocks, items["block_means"], items["fills"], strict=True
    ):
        value = block.values @ weights[block.columns, 0] - average
        value += fill[0] * (is_new and not len(block.values))
        if block.name != features.BASE:
            values[_label(block.name)] = values.get(_label(block.name), 0) + value

    def ratings_sharing(group: str) -> int | None:
        if group not in attributes.groups:
            return None
        everyone = side.attributes.groups[group]
        wanted = np.zeros(len(everyone.labels), bool)
        wanted[attributes.groups[group].ids] = True
        return int(side.counts[np.unique(everyone.owners[wanted[everyone.ids]])].sum())

    behind = {_CHAIN: ratings_sharing(roles.NAME), _KIND: ratings_sharing(roles.CATEGORIES)}
    order = (_CHAIN, _KIND, _PLACE, _POPULARITY, _OTHER, "Its ratings elsewhere")
    return [Part(label, values[label], behind.get(label)) for label in order if label in values]


def _label(block: str) -> str:
    if block in (features.ACTIVITY, roles.PUBLISHED_COUNT, roles.CHECKINS):
        return _POPULARITY
    if block == features.ELSEWHERE:
        return "Its ratings elsewhere"
    for label, starts in ((_CHAIN, roles.NAME), (_KIND, roles.CATEGORIES), (_PLACE, _PLACES)):
        if block.startswith(starts):
            return label
    return _OTHER
