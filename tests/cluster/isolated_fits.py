"""A fit on two nodes gives what threads give. Run by test_ray.py."""

import sys

import numpy as np
import polars as pl
import pytest
import ray
from cluster.nodes import MODELS, assert_same_file, at_step, each_model, write_parts

import starcast
from starcast import checkpoints
from starcast.cluster import sharding
from starcast.data.shards import Shard
from starcast.engines import connect


@each_model
def test_the_model_file_is_that_of_threads(cluster, town, threaded, model, tmp_path, caplog):
    fitted = starcast.fit(town, model, seed=5, ray=cluster.address)
    assert "2 workers on 2 nodes" in caplog.text
    assert_same_file(fitted, threaded(model), tmp_path)


def test_shards_stay_on_their_nodes(cluster, town):
    def whereabouts(shard):
        return isinstance(shard, Shard), ray.get_runtime_context().get_node_id()

    options = dict.fromkeys(["users", "items", "columns", "scale", "date_order"])
    with connect(cluster.address) as engine:
        _, train = sharding.read_on_workers(town, starcast.ALS(), engine, **options)
        first, *later = (engine.map(whereabouts, train.users.shards) for _ in range(4))
    assert len(set(first)) == 2
    assert all(is_shard for is_shard, _ in first)
    assert later == [first] * 3


def test_more_ratings_bring_no_more_bytes_to_the_driver(cluster, tmp_path):
    options, received = dict.fromkeys(["users", "items", "columns", "scale", "date_order"]), []
    grid = pl.DataFrame({"user": np.arange(40_000) // 200, "item": np.arange(40_000) % 200})
    for step in 11, 1:
        (folder := tmp_path / str(step)).mkdir()
        write_parts(folder, grid.gather_every(step).with_columns(rating=pl.row_index() % 5))
        with connect(cluster.address) as engine:
            _, train = sharding.read_on_workers(folder, starcast.ALS(), engine, **options)
            starcast.ALS(rank=8).fit_shards(train, engine, 0)
            received.append(engine.bytes_moved["received"])
    assert received[1] < 1.05 * received[0]


def test_dirty_parts_are_cleaned_as_one_table(cluster, town, tmp_path, caplog):
    ratings = pl.read_parquet(town / "ratings").rename({"user": "Who", "rating": "Verdict"})
    again = ratings.sort("Who")[:9000]  # So many that the shards are cut elsewhere without them.
    undated = ratings[:40].with_columns(time=pl.lit(None, ratings["time"].dtype))
    parts = [
        ratings.with_columns(pl.when(pl.row_index() % 1000 > 0).then("item").alias("item")),
        undated,
        ratings[:15_000].with_columns(Verdict=pl.lit(None, ratings["Verdict"].dtype)),
        again.with_columns(pl.format(" {} ", "Who").alias("Who")),
        ratings[:50].with_columns(Verdict=pl.col("Verdict") * 0 + 99),
        ratings[:300].with_columns(Verdict=6 - pl.col("Verdict")),
        undated,
    ]
    users = pl.read_parquet(town / "users.parquet").rename({"user": "Who"})[10:]
    options = {"columns": {"user": "Who", "rating": "Verdict"}, "scale": (1, 5), "users": users}
    folder = write_parts(tmp_path, *parts)
    fitted = starcast.fit(folder, MODELS[2], ray=cluster.address, **options)
    for said in "duplicate rows found in different parts", "outside the scale", "describes":
        assert said in caplog.text
    assert_same_file(fitted, starcast.fit(folder, MODELS[2], **options), tmp_path)


def test_bad_input_on_a_worker_is_plain_bad_input(cluster, town, tmp_path):
    ratings = pl.read_parquet(town / "ratings").with_columns(pl.col("rating").cast(pl.String))
    ratings[20_000, "rating"] = "great"
    with pytest.raises(starcast.InputError, match=r"^\S+part-0\.parquet, row 20001: the rating"):
        starcast.fit(write_parts(tmp_path, ratings), "means", ray=cluster.address)


def test_other_formats_are_read_here_and_shipped(cluster, city_folder, tmp_path):
    fitted = starcast.fit(city_folder, "als", ray=cluster.address)
    assert_same_file(fitted, starcast.fit(city_folder, "als"), tmp_path)


def test_a_stopped_fit_resumes(cluster, town, threaded, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    whole, options = threaded(MODELS[2]), {"seed": 5, "checkpoints": tmp_path / "kept"}
    at_step(monkeypatch, 3, sys.exit)
    with pytest.raises(SystemExit):
        starcast.fit(town, MODELS[2], ray=cluster.address, **options)
    resumed = starcast.fit(town, MODELS[2], ray=cluster.address, **options)
    assert "resuming after step 3" in caplog.text
    assert_same_file(resumed, whole, tmp_path)


def test_parts_without_a_rating_are_refused(cluster, tmp_path):
    blank = pl.DataFrame({"user": ["u1"], "item": ["b1"], "rating": pl.Series([None], dtype=float)})
    with pytest.raises(starcast.InputError, match="no usable ratings"):
        starcast.fit(write_parts(tmp_path, blank), "means", ray=cluster.address)


def test_a_path_is_relative_to_the_caller_not_to_the_workers(cluster, town, tmp_path, monkeypatch):
    pl.read_parquet(town / "ratings").write_parquet(tmp_path / "ratings", partition_by="rating")
    monkeypatch.chdir(tmp_path)
    fitted = starcast.fit("ratings", "means", ray=cluster.address)
    assert_same_file(fitted, starcast.fit("ratings", "means"), tmp_path)
