"""What is derived from a predictor once, and kept for as long as it lives."""

from dataclasses import dataclass
from numbers import Integral
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from threadpoolctl import threadpool_limits

from starcast.arrays import State
from starcast.data.dataset import entity_table
from starcast.data.encoding import Encoder
from starcast.data.pairs import Pairs, Side
from starcast.data.sharded import Sharded
from starcast.errors import InputError
from starcast.ranking.catalogue import Catalogue
from starcast.ranking.shelf import Shelf
from starcast.ranking.visits import fit_visits
from starcast.reporting import notice

if TYPE_CHECKING:
    from starcast.predictor import Predictor


@dataclass(eq=False)
class _Stock:
    catalogue: Catalogue
    visits: State | None = None
    shelf: Shelf | None = None


_STOCKS: WeakKeyDictionary[Encoder, _Stock] = WeakKeyDictionary()
_ENOUGH_TO_WAIT_FOR = 1_000_000  # Ratings.
_FITTING = Lock()  # A server's first requests arrive together.


def catalogue_of(predictor: "Predictor", opened: Any = None) -> Catalogue:
    """The predictor's items, and those of a table of just-opened ones."""
    encoder = predictor.encoder
    if opened is not None and len(table := entity_table(opened, "item")):
        return Catalogue.of(encoder, table)
    if encoder not in _STOCKS:
        _STOCKS[encoder] = _Stock(Catalogue.of(encoder))
    return _STOCKS[encoder].catalogue


def shelf_of(predictor: "Predictor", catalogue: Catalogue) -> Shelf:
    with _FITTING:
        if predictor.visits is None:
            if len(predictor.history.rating) >= _ENOUGH_TO_WAIT_FOR:
                notice(
                    f"'{predictor.model.name}' only predicts stars, so who goes where is learned "
                    "now. The models 'auto' and 'bayes' do that once, when they are fitted."
                )
            with threadpool_limits(1, "blas"):
                predictor.visits = fit_visits(_ratings(predictor), predictor.engine, predictor.seed)
        visits, scale = predictor.visits, predictor.encoder.scale
        if catalogue is not catalogue_of(predictor):
            return Shelf.of(visits, catalogue.attributes, scale)
        stock = _STOCKS[predictor.encoder]
        if stock.shelf is None or stock.visits is not visits:
            stock.visits, stock.shelf = visits, Shelf.of(visits, catalogue.attributes, scale)
        return stock.shelf


def list_length(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"The length of a list must be a whole number of 1 or more, not {n!r}.")
    return min(int(n), 2**31)


def _ratings(predictor: "Predictor") -> Sharded:
    history, encoder = predictor.history, predictor.encoder
    users = Side.of(history.own, encoder.users.attributes)
    items = Side.of(history.other, encoder.items.attributes)
    return Sharded.of(Pairs(users, items, encoder.scale, history.rating, history.time))
