"""A real cluster of two nodes gives what threads give. Run by test_ray.py."""

import os
import shutil
import subprocess
import sys
import threading
from itertools import count

import numpy as np
import polars as pl
import pytest
import ray
from polars.testing import assert_frame_equal
from ray._private.node import Node
from ray._private.parameter import RayParams

import starcast
from starcast import checkpoints, streaming
from starcast.cluster import sharding
from starcast.data.shards import Shard
from starcast.engines import Engine, connect
from starcast.engines import ray as engine_module
from starcast.engines.connecting import local_cluster

MODELS = ["means", "als", starcast.Bayes(effort=0.15), starcast.Auto(effort=0.1)]
STORE = 300 * 2**20
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda m: getattr(m, "name", m))


class Cluster:
    """A head node, and a second node that can be killed and replaced."""

    def __init__(self, address):
        self.address, self.second = address, None

    def mend(self):
        if self.second is None:
            ports = {"node_manager_port": 0, "min_worker_port": 0, "max_worker_port": 0}
            sizes = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": STORE}
            options = RayParams(
                gcs_address=self.address, include_log_monitor=False, **ports, **sizes
            )
            self.second = Node(options, head=False)
        while sum(node["Alive"] for node in ray.nodes()) != 2:
            threading.Event().wait(0.05)

    def kill_second(self):
        if self.second:
            self.second.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
        self.second = None


@pytest.fixture(scope="module")
def started(isolated):
    # By default Ray takes about 15 s to declare a node dead.
    alert = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    with local_cluster(1, object_store_memory=STORE, _system_config=alert) as address:
        cluster = Cluster(address)
        yield cluster
        cluster.kill_second()


@pytest.fixture
def cluster(started, monkeypatch):
    monkeypatch.setattr(sharding, "PIECE_ROWS", 7000)
    monkeypatch.setattr(streaming, "PIECE_ROWS", 500)
    started.mend()
    return started


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Enough ratings for several shards, in no order, in parts of uneven size."""
    folder = starcast.generate(tmp_path_factory.mktemp("data") / "town", 24_000, parquet=True)
    ratings = pl.read_parquet(folder / "ratings").sample(fraction=1, shuffle=True, seed=0)
    shutil.rmtree(folder / "ratings")
    write_parts(folder, ratings[:15_000], ratings[:0], ratings[15_000:15_001], ratings[15_001:])
    return folder


@pytest.fixture(scope="module")
def threaded(town):
    fitted = {}

    def fit(model):
        if model not in fitted:
            fitted[model] = starcast.fit(town, model, seed=5)
        return fitted[model]

    return fit


def write_parts(folder, *parts):
    (folder / "ratings").mkdir()
    for number, part in enumerate(parts):
        part.write_parquet(folder / "ratings" / f"part-{number}.parquet")
    return folder


def assert_same_file(first, second, folder):
    first.save(folder / "first")
    second.save(folder / "second")
    assert (folder / "first").read_bytes() == (folder / "second").read_bytes()


def at_step(monkeypatch, wanted, action):
    """Call `action` once, before a fit's step of this number."""
    steps, taken = Engine.steps, count()

    def watched(*arguments):
        for step in steps(*arguments):
            if next(taken) == wanted:
                action()
            yield step

    monkeypatch.setattr(Engine, "steps", watched)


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
            starcast.ALS().fit_shards(train, engine, 0)
            received.append(engine.bytes_moved["received"])
    assert received[1] < 1.05 * received[0]


def test_dirty_parts_are_cleaned_as_one_table(cluster, town, tmp_path, caplog):
    ratings = pl.read_parquet(town / "ratings").rename({"user": "Who", "rating": "Verdict"})
    again = ratings.sort("Who")[:9000]  # So many that the shards are cut elsewhere without them.
    undated = ratings[:40].with_columns(time=pl.lit(None, ratings["time"].dtype))
    parts = [
        ratings.with_columns(pl.when(pl.row_index() % 1000 > 0).then("item").alias("item")),
        undated,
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
    at_step(monkeypatch, 7, sys.exit)
    with pytest.raises(SystemExit):
        starcast.fit(town, MODELS[2], ray=cluster.address, **options)
    resumed = starcast.fit(town, MODELS[2], ray=cluster.address, **options)
    assert "resuming after step 7" in caplog.text
    assert_same_file(resumed, whole, tmp_path)


def test_predictions_stream_in_order(cluster, town, threaded, city_folder):
    model = threaded(MODELS[3])
    for pairs in town / "test", city_folder / "test":
        frames = list(streaming.predict(model, pairs, probabilities=True, ray=cluster.address))
        whole = model.predict(starcast.read_pairs(pairs), probabilities=True)
        assert_frame_equal(pl.concat(frames), whole)
        assert len(frames) > 2 or pairs.parent != town


def test_lists_stream_in_order(cluster, town, threaded, monkeypatch):
    monkeypatch.setattr(streaming, "BLOCKS_A_TASK", 1)
    model = threaded(MODELS[3])
    frames = list(streaming.recommend_all(model, 3, category="Pizza", ray=cluster.address))
    assert len(frames) > 1
    assert_frame_equal(pl.concat(frames), pl.concat(model.recommend_all(3, category="Pizza")))


def test_bad_input_in_a_stream_is_plain_bad_input(cluster, town, threaded):
    with pytest.raises(starcast.InputError, match="probabilities"):
        list(streaming.predict(threaded("als"), town / "test", probabilities=True, ray="auto"))


def test_evaluate_spreads_its_jobs(cluster, city, monkeypatch):
    spread, jobs = engine_module.RayEngine.spread, []

    def watched(engine, function, given, *shared):
        jobs.extend(given)
        return spread(engine, function, given, *shared)

    monkeypatch.setattr(engine_module.RayEngine, "spread", watched)
    there, here = (
        starcast.evaluate(city, ["means", "als"], split="random", folds=2, ray=address).scores
        for address in (cluster.address, None)
    )
    assert len(jobs) >= 4
    assert {n: s.rmse for n, s in there.items()} == {n: s.rmse for n, s in here.items()}


def test_another_starcast_on_the_nodes_is_refused(cluster, city, monkeypatch):
    monkeypatch.setattr(engine_module, "release", lambda: "another")
    with pytest.raises(starcast.InputError, match="Version mismatch.*starcast another"):
        starcast.fit(city, ray=cluster.address)


def command(*arguments, before=""):
    program = f"{before}\nfrom starcast.cli import main\nraise SystemExit(main())"
    arguments = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=120)


def test_another_ray_on_the_nodes_is_refused(cluster, town, tmp_path):
    older = "import ray; ray.__version__ = '2.0.0'"
    failed = command("fit", town, "-o", tmp_path / "m", "--ray", cluster.address, before=older)
    assert failed.returncode == 2
    assert "mismatch" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_the_command_joins_by_address(cluster, town, threaded, tmp_path):
    options = "--model", "als", "--seed", 5, "--ray", cluster.address
    done = command("fit", town, "-o", tmp_path / "m", *options)
    assert (done.returncode, "2 workers on 2 nodes" in done.stderr) == (0, True), done.stderr
    assert_same_file(starcast.load(tmp_path / "m"), threaded("als"), tmp_path)


def test_a_task_that_always_kills_its_worker_ends_in_a_message(cluster, monkeypatch):
    monkeypatch.setattr(engine_module, "_task", engine_module._task.options(max_retries=1))
    with (
        pytest.raises(starcast.InputError, match="could not finish the work"),
        connect(cluster.address) as engine,
    ):
        engine.spread(os._exit, [1])


@each_model
def test_a_nodes_death_costs_only_time(
    cluster, town, threaded, model, tmp_path, monkeypatch, caplog
):
    whole = threaded(model)
    at_step(monkeypatch, 2, cluster.kill_second)
    fitted = starcast.fit(town, model, seed=5, ray=cluster.address)
    assert "Ray lost the node" in caplog.text
    assert_same_file(fitted, whole, tmp_path)
