import shutil
import socket
import tempfile

import polars as pl
import pytest
from cluster.nodes import two_nodes, write_parts

import starcast
from starcast import streaming
from starcast.cluster import sharding


@pytest.fixture(scope="session")
def isolated():
    """Refuses to go on where Ray could reach anything, and gives it a folder that is removed."""
    addresses = socket.if_nameindex()
    if [name for _, name in addresses] != ["lo"]:
        pytest.skip("Run these through test_ray.py, which gives them a network namespace.")
    # Not pytest's folder, whose path is too long for a Unix socket.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="session")
def started(isolated):
    with two_nodes(1) as cluster:
        yield cluster


@pytest.fixture
def cluster(started, monkeypatch):
    monkeypatch.setattr(sharding, "PIECE_ROWS", 7000)
    monkeypatch.setattr(streaming, "PIECE_ROWS", 500)
    started.mend()
    return started


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """Enough ratings for several shards, in no order, in parts of uneven size."""
    folder = starcast.generate(tmp_path_factory.mktemp("data") / "town", 24_000, parquet=True)
    ratings = pl.read_parquet(folder / "ratings").sample(fraction=1, shuffle=True, seed=0)
    shutil.rmtree(folder / "ratings")
    write_parts(folder, ratings[:15_000], ratings[:0], ratings[15_000:15_001], ratings[15_001:])
    return folder


@pytest.fixture(scope="session")
def threaded(town):
    fitted = {}

    def fit(model):
        if model not in fitted:
            fitted[model] = starcast.fit(town, model, seed=5)
        return fitted[model]

    return fit
