"""Predictions, lists and evaluations on two nodes, and the command. Run by test_ray.py."""

import json
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
import ray
from cluster.nodes import MODELS, assert_same_file
from polars.testing import assert_frame_equal

import starcast
from starcast import streaming
from starcast.cli import run
from starcast.engines import connect
from starcast.engines import ray as engine_module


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


def test_a_slow_piece_keeps_its_place(cluster):
    def echo(number):
        time.sleep(number == 0)
        return number

    with connect(cluster.address) as engine:
        assert list(engine.stream(echo, range(6))) == list(range(6))
    assert not ray.data.DataContext.get_current().execution_options.preserve_order


def test_a_reader_who_stops_early_stops_the_work(cluster):
    def executors():
        return [thread for thread in threading.enumerate() if "Executor-dataset" in thread.name]

    with connect(cluster.address) as engine:
        results = engine.stream(time.sleep, [0, 0] + [0.2] * 100)
        next(results)
        [executor] = executors()
        results.close()
        executor.join(10)
        assert not executors()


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


def test_a_users_own_model_travels_to_the_workers(cluster, city):
    @dataclass(frozen=True)
    class Median(starcast.Model):
        def fit(self, train, engine, seed):
            return {"median": float(np.median(train.rating))}

        def predict(self, state, pairs, engine):
            return np.full(len(pairs), state["median"])

    there, here = (
        starcast.evaluate(city, {"own": Median()}, ranking=False, ray=address).scores["own"]
        for address in (cluster.address, None)
    )
    assert there.rmse == here.rmse


def test_another_starcast_on_the_nodes_is_refused(cluster, city, monkeypatch):
    monkeypatch.setattr(engine_module, "release", lambda: "another")
    with pytest.raises(starcast.InputError, match=r"Version mismatch.*starcast another"):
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


@pytest.mark.parametrize("name", ["predict", "recommend", "evaluate"])
def test_each_command_takes_the_option(cluster, town, threaded, name, tmp_path, capsys):
    model, output, results = tmp_path / "model", tmp_path / "out.parquet", []
    threaded("als").save(model)
    tokens = {
        "predict": [model, town / "test", "-o", output],
        "recommend": [model, "--all-users", "-n", 2, "-o", output],
        "evaluate": [town, "--model", "means", "--json"],
    }[name]
    for more in [], ["--ray", cluster.address]:
        assert run([name, *map(str, tokens), *more]) == 0
        printed = capsys.readouterr()
        assert ("2 workers on 2 nodes" in printed.err) == bool(more)
        if name == "evaluate":
            results.append([score["rmse"] for score in json.loads(printed.out)["models"]])
        else:
            results.append(pl.read_parquet(output).rows())
    assert results[0] == results[1] != []
