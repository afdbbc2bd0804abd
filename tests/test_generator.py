import json

import numpy as np
import polars as pl
import pytest

import starcast
from starcast.generator import invent, tables
from starcast.generator.words import KINDS


@pytest.fixture(scope="module")
def town():
    return invent(40_000, seed=3)


def rows(ids):
    return ids.str.slice(1).cast(int).to_numpy() - 1


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("size", [1, 2, 20, 333])
def test_any_size_has_exactly_so_many_distinct_ratings(size):
    city = invent(size, seed=size)
    both = pl.concat([city.ratings["user", "item"], city.answers["user", "item"]])
    assert len(city.ratings) == size
    assert not both.is_duplicated().any()


def test_blocks_add_up_to_one_city(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_ROWS", 700)
    city = invent(5000, user_count=400, item_count=90)
    assert city.ratings["user", "item"].n_unique() == len(city.ratings) == 5000
    assert (city.ratings["user"].n_unique(), len(city.users), len(city.items)) == (400, 400, 90)


def test_files_hold_the_same_city_as_memory(city, city_tables):
    columns = ["user", "item", "rating"]
    assert city.ratings[columns].equals(city_tables.dataset().ratings[columns])
    assert city.items["checkins"].to_list() == city_tables.items["checkins"].to_list()


def test_parquet_parts_hold_it_too(tmp_path, city_tables):
    folder = starcast.generate(tmp_path / "parts", 5000, parquet=True)
    assert starcast.read(folder).ratings.equals(city_tables.dataset().ratings)
    assert len(starcast.read_pairs(folder / "test").pairs) == len(city_tables.answers)


def test_the_seed_decides_every_byte(tmp_path):
    first, again, other = (
        contents(starcast.generate(tmp_path / str(n), 300, seed))
        for n, seed in enumerate((1, 1, 2))
    )
    assert first == again != other


def test_review_text_has_a_realistic_size(tmp_path):
    folder = starcast.generate(tmp_path / "city", 500, text=True)
    lines = (folder / "yelp_training_set_review.json").read_bytes().splitlines()
    assert 600 < np.mean(list(map(len, lines))) < 800
    assert any("\n" in json.loads(line)["text"] for line in lines)


def test_published_averages_are_the_ratings_plus_whole_stars_elsewhere(town):
    at_hand = town.ratings.group_by("user").agg(pl.len(), pl.col("rating").cast(int).sum())
    users = town.users.join(at_hand, "user").filter(pl.col("review_count") < 90)
    elsewhere = users["review_count"] - users["len"]
    total = (users["average_stars"] * users["review_count"]).round() - users["rating"]
    assert total.is_between(elsewhere, 5 * elsewhere).all()
    assert (elsewhere > 0).mean() > 0.5


def test_activity_has_a_long_tail(town):
    counts = town.ratings["user"].value_counts()["count"]
    assert counts.median() <= 2
    assert counts.max() > 100


def test_newcomers_come_later_and_without_their_averages(town):
    assert town.answers["time"].min() > town.ratings["time"].max()
    assert not town.ratings["item"].is_in(town.new_items["item"].to_list()).any()
    assert town.answers["item"].is_in(town.new_items["item"].to_list()).any()
    assert town.answers["user"].is_in(town.new_users["user"].to_list()).any()
    assert "stars" not in town.new_items
    assert "average_stars" not in town.new_users


def test_visits_follow_taste_and_distance(town):
    people, places = town.truth.people, town.truth.places
    user, item = rows(town.ratings["user"]), rows(town.ratings["item"])
    assert np.mean(people.favourite[user] == places.kind[item]) > 4 / len(KINDS)
    assert np.mean(people.town[user] == places.town[item]) > 0.4


def test_stars_follow_the_planted_effects(town):
    means = (
        town.ratings.group_by("item")
        .agg(pl.len(), pl.col("rating").mean())
        .filter(pl.col("len") > 30)
    )
    assert np.corrcoef(means["rating"], town.truth.places.effect[rows(means["item"])])[0, 1] > 0.85
    assert abs((town.answers["rating"] - town.answers["expected"]).mean()) < 0.04


def test_branches_of_a_chain_share_a_name(town):
    chain = town.truth.places.chain[: len(town.items)]
    assert (chain == 0).sum() > 10
    assert town.items.filter(chain == 0)["name"].n_unique() == 1


def test_a_second_run_replaces_only_its_own_files(tmp_path):
    starcast.generate(tmp_path, 100, parquet=True)
    (tmp_path / "notes.md").write_text("mine")
    starcast.generate(tmp_path, 200)
    assert not list(tmp_path.rglob("*.parquet"))
    assert (tmp_path / "notes.md").read_text() == "mine"
    assert len(starcast.read(tmp_path).ratings) == 200


def test_real_files_are_never_overwritten(tmp_path):
    (tmp_path / "yelp_training_set_review.json").write_text("real")
    before = contents(tmp_path)
    with pytest.raises(starcast.InputError, match="new or an empty folder"):
        starcast.generate(tmp_path, 100)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "asked",
    [{"ratings": 0}, {"ratings": 10**12}, {"ratings": 999, "user_count": 3, "item_count": 30}],
)
def test_impossible_cities_are_refused(tmp_path, asked):
    with pytest.raises(starcast.InputError):
        starcast.generate(tmp_path / "city", **asked)
    assert not (tmp_path / "city").exists()
