"""Hidden ratings must leave no trace in what a model is given."""

import numpy as np
import polars as pl
import pytest

import starcast
from starcast.data import hiding
from starcast.data.encoding import encode
from starcast.data.hiding import Holdout
from starcast.data.published import ELSEWHERE_COUNT, ELSEWHERE_MEAN
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.models.auto.replays import replays
from starcast.models.bayes.chain import Chain

HOLDOUTS = {
    "time": Holdout(since=15_500),
    "random": Holdout(pairs=(0, 0.2)),
    "users": Holdout(users=(0, 0.2)),
    "items": Holdout(items=(0.3, 0.5)),
}
DECIMALS = {"user": 2, "item": 1}


def published(city, ratings, decimals=DECIMALS):
    """The city with these ratings, and averages over them and over four more elsewhere."""
    tables = []
    for side, table in (("user", city.users), ("item", city.items)):
        total = pl.col("rating").sum() + 8 + pl.col(side).first().hash(0) % 9
        figures = ratings.group_by(side).agg(
            published_count=pl.len() + 4,
            published_mean=(total / (pl.len() + 4)).round(decimals[side]),
        )
        tables.append(table.drop("published_mean", "published_count").join(figures, side))
    return encode(starcast.Dataset(ratings, *tables, scale=(1, 5)))[1]


def with_others_hidden(city, holdout, **options):
    """The ratings as they are, and with each hidden one changed along with its averages."""
    first = published(city, city.ratings, **options)
    hidden = pl.Series(holdout.hides(first.users.index, first.items.index, first.time))
    changed = pl.when(hidden).then(pl.col("rating") % 5 + 1).otherwise("rating").alias("rating")
    return first, published(city, city.ratings.with_columns(changed), **options)


@pytest.mark.parametrize("holdout", HOLDOUTS.values(), ids=HOLDOUTS)
def test_attributes_move_by_no_more_than_the_rounding(city, holdout):
    wholes = with_others_hidden(city, holdout)
    first, second = (hiding.hide(ratings, holdout) for ratings in wholes)
    assert (first.answers != second.answers).all()
    np.testing.assert_array_equal(first.train.rating, second.train.rating)
    for side, decimals in DECIMALS.items():
        before, after = (getattr(split.test, f"{side}s") for split in (first, second))
        count = before.take(getattr(wholes[0], f"{side}s").attributes.number("published_count"))
        for name in before.attributes.numbers:
            rounding = 10.0**-decimals * count / 4 if name.endswith("_mean") else 0
            np.testing.assert_array_equal(
                np.isnan(before.number(name)), np.isnan(after.number(name))
            )
            assert not (np.abs(before.number(name) - after.number(name)) > rounding).any(), name


def test_a_replay_describes_its_pairs_alike_whatever_their_answers(city):
    def last_replay(ratings):
        data, engine = Sharded.of(ratings), Engine(1)
        chain = Chain(data, starcast.Auto().plan(data)[0], engine, 0)
        # These summarize the whole training set, hidden ratings included, in a few numbers.
        chain.link, chain.plans = shared.setdefault("frame", (chain.link, chain.plans))
        return list(replays(data, chain, 0, 3, engine))[-1]

    shared, times = {}, Sharded.of(encode(city)[1]).time_quantiles(Engine(1))
    exact = dict.fromkeys(DECIMALS, 4)
    first, second = map(last_replay, with_others_hidden(city, Holdout(times[890]), decimals=exact))
    np.testing.assert_allclose(np.vstack(first.inputs), np.vstack(second.inputs), atol=1e-4)
    assert (np.abs(first.misses - second.misses) > 0.9).all()


@pytest.mark.parametrize("holdout", HOLDOUTS.values(), ids=HOLDOUTS)
def test_shards_are_split_as_pairs_are(city, holdout):
    ratings = encode(city)[1]
    split = hiding.hide(ratings, holdout)
    train, test, answers = hiding.hide_shards(Sharded.of(ratings), holdout, Engine())
    assert sorted(zip(test.users.index, test.items.index, answers, strict=True)) == sorted(
        zip(split.test.users.index, split.test.items.index, split.answers, strict=True)
    )
    for name, values in train.users.attributes.numbers.items():
        np.testing.assert_allclose(values, split.train.users.attributes.numbers[name])


def test_a_hidden_user_arrives_as_a_newcomer_does(city):
    users = hiding.hide(encode(city)[1], HOLDOUTS["users"]).test.users
    assert users.is_new.all()
    for name in ("published_mean", ELSEWHERE_MEAN, "votes_useful"):
        assert np.isnan(users.number(name)).all()
    assert np.nanmin(users.number("published_count")) >= 1


@pytest.mark.parametrize(
    ("mean", "count", "elsewhere"),
    [
        (3.75, 4, (3, 2)),  # 15 stars in all, 9 of them at hand.
        (4.5, 2, None),  # Nothing is left.
        (2.0, 3, None),  # The remainder would be -3 stars.
        (4.17, 3, None),  # 12.5 stars in all: the average is of other ratings than the count's.
    ],
)
def test_ratings_elsewhere(mean, count, elsewhere):
    ratings = pl.DataFrame({"user": ["a", "a", "b"], "item": list("xyx"), "rating": [4, 5, 1]})
    users = pl.DataFrame(
        {"user": ["a", "b"], "published_mean": [mean, 2.33], "published_count": [count, 3]}
    )
    numbers = encode(starcast.Dataset(ratings, users))[1].users.attributes.numbers
    found = numbers[ELSEWHERE_MEAN][0], numbers[ELSEWHERE_COUNT][0]
    np.testing.assert_allclose(found, elsewhere or (np.nan, np.nan))


@pytest.mark.parametrize(
    "figure",
    [pl.col("rating").mean().round(1), 20 * pl.col("rating").mean(), pl.col("rating").sum()],
)
def test_a_figure_made_from_the_ratings_is_left_out(city, city_tables, figure, caplog):
    items = city.ratings.group_by("item").agg(buzz=figure)
    merit = city_tables.truth.places.effect[items["item"].str.slice(1).cast(int).to_numpy() - 1]
    data = starcast.Dataset(city.ratings, items=items.with_columns(merit=merit))
    assert encode(data)[1].items.attributes.numbers.keys() & {"buzz", "merit"} == {"merit"}
    assert "'buzz'" in caplog.text
