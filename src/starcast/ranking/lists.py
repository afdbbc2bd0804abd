"""Recommendations for one person, for some, or for everyone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from starcast.arrays import Ints
from starcast.data.dataset import entity_table
from starcast.data.pairs import Pairs, Side
from starcast.data.requests import own_ratings
from starcast.errors import InputError
from starcast.models.capabilities import able_to
from starcast.ranking.catalogue import as_ids
from starcast.ranking.choosing import Chooser, paired
from starcast.ranking.filters import Selection
from starcast.ranking.stock import catalogue_of, list_length, shelf_of
from starcast.reporting import notice, progress

if TYPE_CHECKING:
    from starcast.predictor import Predictor

_MANY_PAIRS = 50_000_000


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a request settles before the first list is chosen."""

    selection: Selection
    chooser: Chooser
    probabilities: bool


def recommend(
    self: "Predictor",
    user: Any = None,
    n: int = 10,
    *,
    rated: Mapping[Any, float] | None = None,
    category: str | Iterable[str] | None = None,
    near: str | tuple[float, float] | None = None,
    within: float | str | None = None,
    among: Iterable[Any] | None = None,
    users: Any = None,
    items: Any = None,
    by: str = "visits",
    include_rated: bool = False,
    include_closed: bool = False,
    probabilities: bool = False,
) -> pl.DataFrame:
    """The `n` best items for a user, or for each of a list of users, best first.

    `rated` maps item ids to a visitor's own stars. `category` (any of several), `near` with
    `within` (5 km unless given) and `among` (ids) narrow the choice. `users` and `items` are
    tables that describe newcomers; those items become candidates. `by="stars"` ranks by the
    predicted rating alone.
    """
    ids = pl.Series([None], dtype=pl.String) if user is None else as_ids(user, "user")
    ids = ids.unique(maintain_order=True) if len(ids) > 1 else ids
    rated = own_ratings(rated)
    if rated and len(ids) != 1:
        raise InputError("'rated' holds one person's ratings, so give one user or none.")
    if rated:  # Before the plan, which may have a visit model to fit.
        able_to(self.model, "fold in a person's own ratings")
    plan = plan_lists(
        self,
        n,
        category=category,
        near=near,
        within=within,
        among=among,
        items=items,
        by=by,
        include_rated=include_rated,
        include_closed=include_closed,
        probabilities=probabilities,
    )
    table = None if users is None else entity_table(users, "user")
    side = self.encoder.users.side(ids, table, self.encoder.scale)
    if user is not None and not rated:
        _tell_of_strangers(ids.filter(side.is_new))
    frames = self.engine.map_rows(
        lambda rows: _lists(self, plan, ids[rows], side.select(rows), rated),
        len(ids),
        plan.chooser.people_at_once,
    )
    lists = pl.concat(frames)
    if len(ids) and lists.is_empty() and len(plan.selection.candidates):
        notice("The list is empty: every item that passes the filters is rated already.")
    return lists


def recommend_all(self: "Predictor", n: int = 10, **filters: Any) -> Iterator[pl.DataFrame]:
    """Lists for every user, a bounded block at a time. It takes the filters of `recommend`."""
    plan = plan_lists(self, n, **filters)  # Outside the generator, so bad input fails at once.
    blocks, together = user_blocks(self, plan), 2 * self.engine.threads

    def frames() -> Iterator[pl.DataFrame]:
        with progress("Choosing lists", len(blocks)) as advance:
            for first in range(0, len(blocks), together):
                batch = blocks[first : first + together]
                for frame in self.engine.map(recommend_block, batch, self, plan):
                    advance()
                    yield frame

    return frames()


def plan_lists(
    predictor: "Predictor",
    n: int = 10,
    *,
    category: str | Iterable[str] | None = None,
    near: str | tuple[float, float] | None = None,
    within: float | str | None = None,
    among: Iterable[Any] | None = None,
    items: Any = None,
    by: str = "visits",
    include_rated: bool = False,
    include_closed: bool = False,
    probabilities: bool = False,
) -> Plan:
    """Check a request, and apply its filters."""
    n = list_length(n)
    if by not in ("visits", "stars"):
        raise InputError(f"Lists are ranked by 'visits' or by 'stars', not by {by!r}.")
    if probabilities:
        able_to(predictor.model, "give probabilities")
    catalogue = catalogue_of(predictor, items)
    selection = Selection.of(catalogue, category, near, within, among, include_closed)
    shelf = shelf_of(predictor, catalogue) if by == "visits" else None
    return Plan(selection, Chooser(selection.candidates, shelf, n, include_rated), probabilities)


def user_blocks(predictor: "Predictor", plan: Plan) -> list[range]:
    """All users' numbers, in runs that each take bounded memory."""
    users, size = len(predictor.encoder.users.ids), plan.chooser.people_at_once
    if plan.chooser.shelf is None and (pairs := users * plan.chooser.considered) > _MANY_PAIRS:
        notice(
            f"Ranking by stars predicts every candidate for every user, {pairs:,} pairs. "
            "The default ranking, or a filter, is much quicker."
        )
    return [range(first, min(first + size, users)) for first in range(0, users, size)]


def recommend_block(block: range | Ints, predictor: "Predictor", plan: Plan) -> pl.DataFrame:
    """The lists of the users with these numbers."""
    roster, numbers = predictor.encoder.users, np.asarray(block, np.int32)
    side = Side(numbers, roster.attributes, roster.counts, roster.attributes.stranger)
    return _lists(predictor, plan, roster.ids.values.gather(numbers), side, None)


def _lists(
    predictor: "Predictor",
    plan: Plan,
    ids: pl.Series,
    users: Side,
    rated: Mapping[Any, float] | None,
) -> pl.DataFrame:
    items = plan.selection.catalogue.side(np.zeros(len(ids), np.int32))
    no_rating, no_time = np.empty(0, np.float32), np.full(len(ids), np.nan)
    people = Pairs(users, items, predictor.encoder.scale, no_rating, no_time, predictor.history)
    if rated:
        people = predictor.with_given(people, rated)
    choice = plan.chooser.choose(people, predictor.model, predictor.state, predictor.engine)
    item, *details = plan.selection.shown(choice.item)
    columns = [
        ids.gather(choice.person).rename("user"),
        item,
        pl.Series("rank", choice.rank),
        pl.Series("prediction", choice.stars),
        *details,
    ]
    if plan.probabilities:
        spread = predictor.spread(paired(people, choice.person, choice.item))
        columns += [pl.Series(name, spread[name]) for name in spread if name != "prediction"]
    return pl.DataFrame(columns)


def _tell_of_strangers(ids: pl.Series) -> None:
    if len(ids):
        who = f"user {ids[0]!r}" + (f" or {len(ids) - 1:,} more" if len(ids) > 1 else "")
        notice(
            f"The model has no rating by {who}, so their list holds what most people go to and "
            "like. For a personal one, give a few ratings with --rated (in Python, rated=)."
        )
