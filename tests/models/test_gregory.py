from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from pytest import approx
from small import dataset, predict

import starcast
from starcast import Gregory
from starcast.data.encoding import encode
from starcast.generator import invent
from starcast.models.gregory import features, model, segmenting
from starcast.models.gregory.features import Features

FORMULA = Gregory(formula="everywhere")


def pairs_with(**values):
    size = len(next(iter(values.values())))
    blank = {field.name: np.zeros(size, int) for field in fields(Features)}
    return Features(**blank | {name: np.array(column) for name, column in values.items()})


@pytest.fixture(scope="module")
def street():
    """Four of a chain rated 2, three of another rated 5, and one more: the mean is 3.5."""
    names = ["Chain"] * 4 + ["Trio Gala"] * 3 + ["Solo"]
    categories = [["P"]] * 4 + [["Q"]] * 3 + [["P", "Q"]]
    items = {"item": list("abcdefgh"), "name": names, "categories": categories}
    rows = (f"u{item} {item} {stars}" for item, stars in zip("abcdefgh", "22225555", strict=True))
    users = {"user": ["ua"], "average_stars": [4.5], "review_count": [10]}
    return dataset(", ".join(rows), users, items)


def test_the_hand_formula_with_capped_weights():
    pairs = pairs_with(
        similar_mean=[3, 3, 3],
        item_count=[4, 50, 4],
        item_mean=[5, 4, np.nan],
        user_count=[5, 90, 5],
        user_mean=[2, 4.5, 2],
        mean=[4, 4, 4],
        computed=[False, False, True],
    )
    predicted = segmenting.formula_terms(pairs, (10, 20), 0.5).sum(axis=1)
    assert predicted == approx([3 + 0.8 - 0.5, 3 + 1 + 0.5, 3 - 0.25])


def test_a_pair_goes_to_the_first_tier_whose_minimums_it_meets():
    pairs = pairs_with(user_count=[20, 99, 19, 12, 99, 7], item_count=[20, 19, 99, 99, 4, 99])
    assert segmenting.segments(pairs, np.array(segmenting.TIERS)).tolist() == [0, 1, 1, 2, 3, 3]


def test_the_other_segments_follow_which_history_exists():
    pairs = pairs_with(
        user_mean=[4, 4, 4, np.nan, np.nan],
        item_mean=[4, np.nan, np.nan, 4, np.nan],
        computed=[True, False, True, True, True],
        item_count=[0, 0, 0, 8, 0],
        source=[0, 1, 0, 0, 2],
    )
    found = segmenting.segments(pairs, np.array(segmenting.TIERS))
    assert [segmenting.SEGMENT_NAMES[place] for place in found] == [
        "both, computed user average",
        "user only, by category set",
        "user only, computed average",
        "item only, some reviews",
        "neither, by mixed categories",
    ]


def test_name_then_category_set_then_mixed_categories(street):
    new = {
        "item": ["chain", "set", "trio", "mixed"],
        "name": ["CHAIN", "Other", "Trio Gala", "Other"],
        "categories": [["Q"], ["P"], ["Q"], ["Q", "P"]],
    }
    fitted = starcast.fit(street, FORMULA)
    # Three matches are too few. P averages 13/5 and Q 5.
    predicted = predict(fitted, "n chain, n set, n trio, n mixed, n unknown", items=new)
    assert predicted == approx([2, 2, 5, (13 / 5 + 5) / 2, 3.5])


def test_an_item_is_not_its_own_match_and_computed_averages_weigh_less(street):
    # Without `a` the chain has three branches, so P's other items give the start: 11/4.
    item = 11 / 4 + (1 / 10) * (2 - 11 / 4)
    predicted = predict(starcast.fit(street, FORMULA), "n a, ua a, ue a")
    assert predicted == approx([item, item + 10 / 20 * 1, item + 0.8 * 1 / 20 * 1.5])


def test_word_bias_is_found_and_can_be_overridden(street):
    biases = features.word_biases(encode(street)[1])
    assert biases == [("gala", 1.5, 3), ("trio", 1.5, 3), ("trio gala", 1.5, 3), ("chain", -1.5, 4)]
    new = {"item": ["event", "own", "other"], "name": ["Winter gala!", "Gala's Ball", "Galaxy"]}
    for word in "Gala", "gala's":
        fitted = starcast.fit(street, Gregory(override=word))
        assert predict(fitted, "ub e, n event, n own, n other", items=new) == approx([5, 5, 5, 3.5])


def test_an_override_that_new_names_would_miss_is_reported(street, caplog):
    assert predict(starcast.fit(street, Gregory(override="solo")), "n h") == [5]
    assert "No two items' names share 'solo'" in caplog.text
    with pytest.raises(starcast.InputError, match="'name' column"):
        starcast.fit(dataset("a x 1, b x 5"), Gregory(override="gala"))


def test_regressions_learn_a_planted_word():
    rng = np.random.default_rng(0)
    names = [f"{'Gala' if item % 2 else 'Plain'} n{item}" for item in range(4000)]
    item = np.arange(4000).repeat(2)
    stars = np.where(item % 2, 4.5, 2.5) + rng.uniform(-0.5, 0.5, len(item))
    time = 1_600_000_000 + 3600 * item
    ratings = pl.DataFrame({"user": range(len(item)), "item": item, "rating": stars, "time": time})
    data = starcast.Dataset(ratings, items=pl.DataFrame({"item": range(4000), "name": names}))
    new = {"item": ["g", "p"], "name": ["Gala Night", "Plain Night"]}
    assert predict(starcast.fit(data, "gregory"), "n g, n p", items=new) == approx(
        [4.5, 2.5], abs=0.1
    )


def test_a_regression_is_least_squares_without_the_outliers():
    rng = np.random.default_rng(0)
    checkins = np.append(rng.integers(50, size=995), [10**6] * 5)
    known = pairs_with(user_mean=rng.normal(size=1000), checkins=checkins)
    answers = 1 + 0.5 * known.user_mean + np.where(checkins > 50, 100, 0)
    lessons = model._Lessons(known, np.zeros((1000, 3)), answers, np.arange(1000) % 5)
    coefficients, error = lessons.regression(np.arange(1000), 5)
    assert lessons.inputs @ coefficients == approx(1 + 0.5 * known.user_mean, abs=0.03)
    assert error == approx(5 * 100**2, rel=0.01)


def test_it_beats_its_formula_and_the_search_keeps_tiers_in_order():
    city = invent(40_000)
    data, models = city.dataset(), [Gregory(), Gregory(search=True), FORMULA]
    plain, searched, formula = fits = [starcast.fit(data, one) for one in models]
    misses = (fit.predict(city.pairs())["prediction"] - city.answers["expected"] for fit in fits)
    errors = [(miss**2).mean() for miss in misses]
    assert max(errors[:2]) < errors[2]
    assert plain.state["regressed"].any() and not plain.state["regressed"][segmenting.LAST_TIER]
    assert "regressed" not in formula.state
    assert searched.state["tiers"].tolist() != plain.state["tiers"].tolist()
    assert (np.diff(searched.state["tiers"], axis=0) <= 0).all()
