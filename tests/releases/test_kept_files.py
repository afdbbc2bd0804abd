"""Model files of invented data, as released versions wrote them. Never regenerate one."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import starcast

FILES = sorted(Path(__file__).parent.glob("*.starcast"))
OPENED = {"item": ["opened"], "name": ["Quiet Heron"], "categories": [["Restaurants", "Thai"]]}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_predicts_what_it_did(path):
    then = pl.read_csv(path.with_suffix(".csv"))
    now = starcast.load(path).predict(then.select("user", "item"), items=pl.DataFrame(OPENED))
    assert now["segment"].equals(then["segment"])
    np.testing.assert_allclose(now["prediction"], then["prediction"], atol=1e-4)


def test_the_default_model_still_does_everything():
    model = starcast.load(Path(__file__).with_name("auto-1.starcast"))
    assert len(model.recommend(rated={"b1": 5}, n=3, probabilities=True)) == 3
    assert "correction" in model.explain("u1", "b9").parts[-1].label
    updated = model.update(pl.DataFrame({"user": ["stranger"], "item": ["b1"], "rating": [1]}))
    assert updated.predict([("stranger", "b9")])["segment"].to_list() == ["known"]
