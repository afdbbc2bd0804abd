"""Runs the tests that touch Ray in a network namespace of their own, which holds only loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import starcast

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


@pytest.mark.parametrize("names", ["connecting", "fits commands deaths"])
def test_in_a_namespace(names):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("Ray is only started in a network namespace, which needs unshare and ip.")
    tests = [Path(__file__).with_name(f"isolated_{name}.py") for name in names.split()]
    command = [*ISOLATED, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    small_store = {"RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(300 * 2**20)}
    assert subprocess.run(command, env=os.environ | small_store, timeout=420).returncode == 0


def test_a_missing_extra_is_named(city, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(starcast.InputError, match=r'pip install "\.\[ray\]"'):
        starcast.fit(city, ray="local")


def test_a_model_that_cannot_be_sharded_is_refused_before_connecting(city, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(starcast.InputError, match="'knn' needs all its ratings on one machine"):
        starcast.fit(city, "knn", ray="local")
