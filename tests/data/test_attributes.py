"""Any column is put to use with no configuration, and personal ones never are."""

import numpy as np
import polars as pl
import pytest

import starcast

ITEMS = 400
KIND = np.arange(ITEMS) % 2
NUMBER = np.arange(ITEMS)
JITTER = np.random.default_rng(0).random(ITEMS)
COLUMNS = {
    "category": {"style": [["plain", "grand"][kind] for kind in KIND]},
    "list": {"tags": [[["wood", "glass"][kind], f"t{n % 7}"] for n, kind in enumerate(KIND)]},
    "number": {"price": 1000 * KIND + 900 * JITTER},
    "code": {"maker_id": 2 * (NUMBER // 2 % 20) + KIND},
    "yes or no": {"licensed": KIND == 1},
    "text": {"blurb": [f"a {['dull', 'fine'][k]} place number {n}" for n, k in enumerate(KIND)]},
    "name": {"name": [f"Café {n} {['Express', 'Bistro'][kind]}" for n, kind in enumerate(KIND)]},
    "coordinates": {"latitude": 48 + 0.3 * KIND + JITTER / 20, "longitude": 2 + JITTER[::-1]},
    "date": {"opened": pl.Series((12_000 + 900 * KIND + 800 * JITTER).astype("i")).cast(pl.Date)},
}


def planted(side, columns):
    """A star's difference between the two kinds. The last 40 have no ratings."""
    rng = np.random.default_rng(1)
    own, other = rng.integers(ITEMS - 40, size=2500), rng.integers(150, size=2500)
    rating = np.round(2.5 + KIND[own] + rng.normal(0, 0.6, 2500)).clip(1, 5)
    names = ("item", "user") if side == "item" else ("user", "item")
    ratings = pl.DataFrame({names[0]: own, names[1]: other + 1000, "rating": rating})
    table = pl.DataFrame({side: NUMBER} | columns)
    data = starcast.Dataset(ratings, **{f"{side}s": table.head(-40)})
    pairs = pl.DataFrame({names[0]: NUMBER[-40:], names[1]: 1000})
    return starcast.fit(data, starcast.Bayes(effort=0.5)), pairs, {f"{side}s": table.tail(40)}


def gap(fitted, pairs, newcomers):
    predicted = fitted.predict(pairs, **newcomers)["prediction"].to_numpy()
    return predicted[1::2].mean() - predicted[::2].mean()


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
def test_a_newcomers_attribute_counts(columns):
    fitted, pairs, newcomers = planted("item", columns)
    assert gap(fitted, pairs, newcomers) == pytest.approx(1, abs=0.25)
    assert gap(fitted, pairs, {}) == 0


def test_users_attributes_count_too():
    assert gap(*planted("user", COLUMNS["category"])) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("column", ["name", "First Name", "email", "homeAddress", "contact"])
def test_personal_columns_are_left_out(column, tmp_path):
    values = [["zebedee@example.org", "quilliam@example.org"][kind] for kind in KIND]
    fitted, pairs, newcomers = planted("user", {column: values})
    assert gap(fitted, pairs, newcomers) == 0
    fitted.save(tmp_path / "model")
    assert b"zebedee" not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(("fitted_as", "given_as"), [(bool, int), (int, bool)])
def test_a_newcomers_column_may_be_spelled_otherwise(fitted_as, given_as):
    fitted, pairs, newcomers = planted("item", {"on_sale": KIND.astype(fitted_as)})
    respelled = pl.DataFrame({"item": NUMBER, "On Sale": KIND.astype(given_as)}).tail(40)
    assert gap(fitted, pairs, {"items": respelled}) == gap(fitted, pairs, newcomers) > 0.5


def test_an_update_closes_an_item_though_the_fit_knew_of_no_closing():
    fitted, *_ = planted("item", {})
    best = fitted.recommend("1000")["item"][0]
    updated = fitted.update(items=pl.DataFrame({"item": [best], "open": [False]}))
    assert best not in updated.recommend("1000")["item"]
