"""A stopped fit resumes to the very result of one that ran through."""

import signal
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import starcast
from starcast import checkpoints
from starcast.engines import Engine

MODELS = ["means", "als", starcast.Bayes(effort=0.2), starcast.Auto(effort=0.2)]
KILLED_FIT = """
import os, signal, sys
import starcast
from starcast import checkpoints
from starcast.engines import Engine

checkpoints.INTERVAL = checkpoints.WORK_PER_SAVE = 0
steps = Engine.steps

def until_killed(*arguments):
    for step in steps(*arguments):
        if step == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        yield step

Engine.steps = until_killed
with checkpoints.beside(sys.argv[2]) as folder:
    starcast.fit(sys.argv[1], "als", checkpoints=folder)
"""


class Stopped(Exception):
    pass


@dataclass
class Watch:
    """Counts the steps that are taken, and stops the fit at one of them."""

    taken: int = 0
    stop_at: int | None = None

    def fit(self, *arguments, stop_at=None, **options):
        self.taken, self.stop_at = 0, stop_at
        if stop_at is None:
            return starcast.fit(*arguments, **options)
        with pytest.raises(Stopped):
            starcast.fit(*arguments, **options)


@pytest.fixture
def watch(monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    watch, steps = Watch(), Engine.steps

    def watched(*arguments):
        for step in steps(*arguments):
            if watch.taken == watch.stop_at:
                raise Stopped
            watch.taken += 1
            yield step

    monkeypatch.setattr(Engine, "steps", watched)
    return watch


def file_of(model, folder):
    model.save(folder / "saved")
    return (folder / "saved").read_bytes()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: getattr(model, "name", model))
def test_a_fit_stopped_twice_gives_the_same_file(city, model, watch, tmp_path):
    whole = file_of(watch.fit(city, model, seed=3), tmp_path)
    steps, options = watch.taken, {"seed": 3, "checkpoints": tmp_path / "kept"}
    watch.fit(city, model, stop_at=steps // 3, **options)
    watch.fit(city, model, stop_at=steps // 2, **options)
    resumed = watch.fit(city, model, threads=1, **options)
    assert watch.taken == steps - steps // 3 - steps // 2
    assert file_of(resumed, tmp_path) == whole


def test_a_killed_process_resumes_and_success_tidies_up(city_folder, watch, tmp_path, caplog):
    output = tmp_path / "city.starcast"
    killed = subprocess.run([sys.executable, "-c", KILLED_FIT, city_folder, output])
    assert killed.returncode == -signal.SIGKILL
    with checkpoints.beside(output) as folder:
        watch.fit(city_folder, "als", checkpoints=folder).save(output)
    assert watch.taken == starcast.ALS().sweeps - 3
    assert "resuming after step 3" in caplog.text
    assert list(tmp_path.iterdir()) == [output]
    assert output.read_bytes() == file_of(starcast.fit(city_folder, "als"), tmp_path)


@pytest.mark.parametrize("change", ["seed", "setting", "rating", "time", "attribute", "code"])
def test_another_fits_checkpoint_is_not_used(city, change, watch, tmp_path, monkeypatch, caplog):
    def tables(ratings=city.ratings, items=city.items):
        return starcast.Dataset(ratings, city.users, items)

    def with_last(table, name):
        column = pl.col(name)
        last = pl.row_index() == len(table) - 1
        other = column.filter(column != column.last()).first()
        return table.with_columns(pl.when(last).then(other).otherwise(column))

    fit = {"data": tables(), "model": starcast.Bayes(effort=0.05), "seed": 0}
    watch.fit(**fit, checkpoints=tmp_path)
    steps = watch.taken
    if change == "code":
        monkeypatch.setattr(checkpoints, "release", lambda: "another")
    fit |= {
        "seed": {"seed": 1},
        "setting": {"model": starcast.Bayes(effort=0.05, ordinal=False)},
        "rating": {"data": tables(with_last(city.ratings, "rating"))},
        "time": {"data": tables(with_last(city.ratings, "time"))},
        "attribute": {"data": tables(items=with_last(city.items, "latitude"))},
        "code": {},
    }[change]
    watch.fit(**fit, checkpoints=tmp_path)
    assert watch.taken == steps
    assert "other data, settings or code" in caplog.text


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"x" * 9])
def test_a_damaged_checkpoint_costs_only_time(city, damage, watch, tmp_path, caplog):
    watch.fit(city, "als", checkpoints=tmp_path, stop_at=2)
    [path] = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    resumed = watch.fit(city, "als", checkpoints=tmp_path)
    assert "damaged" in caplog.text
    assert file_of(resumed, tmp_path) == file_of(starcast.fit(city, "als"), tmp_path)


def test_a_short_fit_writes_nothing(city, tmp_path):
    starcast.fit(city, "means", checkpoints=tmp_path / "kept")
    assert not any(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_does_not_end_the_fit(city, watch, tmp_path, caplog):
    (tmp_path / "file").write_text("mine")
    assert watch.fit(city, "means", checkpoints=tmp_path / "file").state
    assert caplog.text.count("goes on without checkpoints") == 1
    assert (tmp_path / "file").read_text() == "mine"


def test_tidying_up_spares_other_files(city, watch, tmp_path):
    with checkpoints.beside(tmp_path / "model") as folder:
        watch.fit(city, "means", checkpoints=folder)
        (folder / "notes.txt").touch()
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


@dataclass(frozen=True)
class Nested(starcast.Model):
    """Runs loops inside a map and inside a loop, where their turns are not fixed."""

    def fit(self, train, engine, seed):
        def count(total):
            inner = {"sum": 0}
            for step in engine.steps("Counting", 4, inner):
                inner["sum"] += total + step
            return inner["sum"]

        state = {"sum": sum(engine.map(count, [1, 2, 3]))}
        for step in engine.steps("Counting", 4, state):
            state["sum"] += count(step)
        return state

    def predict(self, state, pairs, engine):
        return np.zeros(len(pairs))


def test_inner_loops_are_not_mistaken_for_one_another(city, watch, tmp_path):
    whole = watch.fit(city, Nested()).state
    watch.fit(city, Nested(), checkpoints=tmp_path, stop_at=25, threads=2)
    assert watch.fit(city, Nested(), checkpoints=tmp_path, threads=2).state == whole
    assert len(list(tmp_path.iterdir())) == 1
