import io
from dataclasses import dataclass

import polars as pl
import pytest

from starcast.cli import run


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(io.StringIO(self.out))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch, city_folder, city_model_file):
    """Runs a command line in a folder with links to `city` and `model`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "city").symlink_to(city_folder)
    (tmp_path / "model").symlink_to(city_model_file)

    def cli(line):
        capsys.readouterr()
        return Result(run(line.split()), *capsys.readouterr())

    return cli
