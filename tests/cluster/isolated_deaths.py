"""Workers and nodes die, and the result stays. Run by test_ray.py."""

import os
import signal
import time

import polars as pl
import pytest
from cluster.nodes import assert_same_file, at_step, each_model
from polars.testing import assert_frame_equal

import starcast
from starcast import streaming
from starcast.engines import connect
from starcast.engines import ray as engine_module


def test_a_killed_workers_task_is_run_again(cluster, tmp_path):
    def die_once(number):
        if not (mark := tmp_path / "died").exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number + 1

    with connect(cluster.address) as engine:
        assert engine.map(die_once, engine.place([1, 2, 3])) == [2, 3, 4]
    assert (tmp_path / "died").exists()


def test_a_task_that_kills_every_worker_ends_in_a_message(cluster, monkeypatch, capsys, caplog):
    monkeypatch.setattr(engine_module, "_task", engine_module._task.options(max_retries=1))
    with (
        pytest.raises(starcast.InputError, match="could not finish the work"),
        connect(cluster.address) as engine,
    ):
        engine.spread(os._exit, [1])
    for _ in range(600):  # Ray's own report comes on another thread.
        if "Ray: A worker died" not in caplog.text:
            time.sleep(0.05)
    assert "Ray: A worker died" in caplog.text
    assert capsys.readouterr().out == ""


@each_model
def test_a_nodes_death_costs_only_time(
    cluster, town, threaded, model, tmp_path, monkeypatch, caplog
):
    whole = threaded(model)
    at_step(monkeypatch, 2, cluster.kill_second)
    fitted = starcast.fit(town, model, seed=5, ray=cluster.address)
    assert "Ray lost the node" in caplog.text
    assert_same_file(fitted, whole, tmp_path)


def test_a_node_dies_in_mid_stream(cluster, town, threaded):
    model = threaded("als")
    frames = streaming.predict(model, town / "ratings", ray=cluster.address)
    early = [next(frames) for _ in range(3)]
    cluster.kill_second()
    whole = model.predict(starcast.read_pairs(town / "ratings"))
    assert_frame_equal(pl.concat([*early, *frames]), whole)
