"""A fitted model with its encoder. The command and the server score only through it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from starcast import ranking, uncertainty, updating
from starcast.arrays import Floats, State
from starcast.data.columns import Named
from starcast.data.dataset import Dataset, PairTable, as_id
from starcast.data.encoding import Encoder
from starcast.data.pairs import SEGMENTS, Pairs
from starcast.data.requests import check_orientation, own_ratings, ratings_given
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.errors import InputError
from starcast.explanation import Explanation
from starcast.models.base import Model
from starcast.models.capabilities import able_to
from starcast.ranking.stock import catalogue_of

_SEGMENT_NAMES = pl.Series("segment", SEGMENTS)


@dataclass(eq=False, repr=False)
class Predictor:
    """What `starcast.fit` and `starcast.load` return."""

    model: Model
    state: State
    encoder: Encoder
    history: Shard  # Who rated what, by user.
    visits: State | None = None  # The visit model, once there is one.
    seed: int = 0
    added: int = 0  # Ratings taken in by updates.
    engine: Engine = field(default_factory=Engine)

    recommend = ranking.recommend
    recommend_all = ranking.recommend_all
    similar = ranking.similar
    search = ranking.search
    categories = ranking.categories
    update = updating.update

    def predict(
        self,
        pairs: Any,
        *,
        users: Any = None,
        items: Any = None,
        probabilities: bool = False,
        rated: Mapping[Any, float] | None = None,
        columns: Named | None = None,
        date_order: str | None = None,
    ) -> Any:
        """One row per pair, in order: `user`, `item`, `prediction` and `segment`.

        `pairs` is a pandas, Polars or Arrow frame, which gives the same kind back, a list of
        (user, item), a `Dataset` or a path. `users` and `items` describe newcomers.
        `probabilities` adds the chance of each star and a 90% interval. `rated` maps items to
        stars that the pairs' one user gave. `columns` and `date_order` are as for `read`.
        """
        rated = own_ratings(rated)
        table = _pair_table(
            pairs, users, items, columns=columns, date_order=date_order, user_optional=bool(rated)
        )
        encoded = self.encode(table)
        if rated:
            encoded = self.with_given(encoded, rated, table.pairs["user"])
        else:
            check_orientation(table.pairs, encoded, self.encoder)
        found = self.spread(encoded) if probabilities else {"prediction": self.score(encoded)}
        figures = [pl.Series(name, values) for name, values in found.items()]
        figures.insert(1, _SEGMENT_NAMES.gather(encoded.segments))
        return _like(pairs, pl.DataFrame([table.pairs["user"], table.pairs["item"], *figures]))

    def explain(
        self,
        user: Any,
        item: Any,
        *,
        users: Any = None,
        items: Any = None,
        rated: Mapping[Any, float] | None = None,
    ) -> Explanation:
        """One prediction as parts that add up to it. A `user` of None is a visitor."""
        model = able_to(self.model, "explain a prediction")
        if item is None:
            raise InputError("Say which item's prediction to explain.")
        user, item = None if user is None else as_id(user), as_id(item)
        ids = pl.DataFrame({"user": [user], "item": [item]}, {"user": pl.String, "item": pl.String})
        pair = self.encode(PairTable(ids, users, items, user_optional=True))
        if rated := own_ratings(rated):
            pair = self.with_given(pair, rated)
        parts = model.parts(self.state, pair, self.engine)
        index, names = int(pair.items.index[0]), self.encoder.items.names
        name = names[index] if index < len(names) else None
        prediction = sum(part.value for part in parts)
        return Explanation(user, item, name, SEGMENTS[pair.segments[0]], prediction, parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file. An earlier file stays whole until the new one is complete."""
        from starcast.storage import save

        save(self, path)

    def encode(self, table: PairTable) -> Pairs:
        pairs = self.encoder.pairs(table.pairs, table.users, table.items)
        return replace(pairs, history=self.history)

    def with_given(
        self, pairs: Pairs, rated: Mapping[Any, float], ids: pl.Series | None = None
    ) -> Pairs:
        """Encoded pairs of one user, who has also given these ratings."""
        able_to(self.model, "fold in a person's own ratings")
        items = catalogue_of(self).find(list(rated))
        return replace(pairs, given=ratings_given(rated, items, pairs, ids))

    def score(self, pairs: Pairs) -> Floats:
        """Predictions on the scale, for encoded pairs."""
        predicted = self.model.predict(self.state, pairs, self.engine)
        return pairs.scale.clip(np.asarray(predicted, float))

    def spread(self, pairs: Pairs) -> dict[str, Floats]:
        """The `prediction`, `p_<star>`, `low` and `high` columns, for encoded pairs."""
        model, scale = able_to(self.model, "give probabilities"), pairs.scale
        if scale.is_discrete:
            predictions, chances = model.chances(self.state, pairs, self.engine)
            columns = uncertainty.level_columns(chances, scale)
        else:
            predictions, deviations = model.deviations(self.state, pairs, self.engine)
            columns = uncertainty.interval_columns(predictions, deviations, scale)
        return {"prediction": scale.clip(predictions)} | columns

    def __repr__(self) -> str:
        users, items = (
            np.count_nonzero(r.counts) for r in (self.encoder.users, self.encoder.items)
        )
        scale = self.encoder.scale
        return (
            f"<starcast '{self.model.name}' model: {len(self.history.rating):,} ratings from "
            f"{scale.low:g} to {scale.high:g}, by {users:,} users of {items:,} items>"
        )


def _pair_table(pairs: Any, users: Any, items: Any, **options: Any) -> PairTable:
    if isinstance(pairs, str | os.PathLike):
        from starcast.readers import read_pairs

        return read_pairs(pairs, users=users, items=items, **options)
    if not isinstance(pairs, PairTable | Dataset):
        return PairTable(pairs, users, items, **options)
    if isinstance(pairs, PairTable) and users is None and items is None:
        return pairs
    users, items = pairs.users if users is None else users, pairs.items if items is None else items
    rows = pairs.pairs if isinstance(pairs, PairTable) else pairs.ratings
    return PairTable(rows, users, items, user_optional=options["user_optional"])


def _like(given: Any, frame: pl.DataFrame) -> Any:
    """The result as the kind of frame that was given."""
    library = type(given).__module__.partition(".")[0]
    if library == "pandas":
        columns = {column.name: column.to_numpy() for column in frame}
        return sys.modules["pandas"].DataFrame(columns, index=getattr(given, "index", None))
    return frame.to_arrow() if library == "pyarrow" else frame
