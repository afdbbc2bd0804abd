import json
import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import starcast
from starcast import InputError, storage, tensorfile
from starcast.models.base import DEFINED

DTYPES = st.sampled_from(["?", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])


@pytest.fixture(scope="module")
def small():
    return starcast.fit(pl.DataFrame({"user": [1, 2], "item": [1, 2], "rating": [1, 5]}), "means")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("storage") / "model.starcast"


def reloaded(predictor, path, state):
    replace(predictor, state=state).save(path)
    return starcast.load(path).state


def test_a_reloaded_model_gives_the_same_answers(city_model, city_model_file, city_tables):
    loaded, pairs = starcast.load(city_model_file), city_tables.pairs()
    assert loaded.predict(pairs, probabilities=True).equals(
        city_model.predict(pairs, probabilities=True)
    )
    assert loaded.recommend("u1").equals(city_model.recommend("u1"))


def test_models_inside_models_keep_their_settings(small, path):
    model = starcast.Blend(members=(starcast.ALS(rank=3), starcast.Segments(known="means")))
    replace(small, model=model).save(path)
    assert starcast.load(path).model == model


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0))
    | arrays.arrays(DTYPES, 70, elements=st.sampled_from([0, 1]))
    | arrays.arrays("f8", 70, elements=st.sampled_from([0.0, -0.0, 0.5, 70_000.0, math.nan, 0.1]))
    | arrays.arrays("i8", 70, elements=st.sampled_from([-1, 255, 2049, 2**31, 2**40]))
)
def test_arrays_come_back_bit_for_bit(small, path, array):
    back = reloaded(small, path, {"array": array.T})["array"]
    assert (back.dtype, back.shape, back.tobytes()) == (
        array.dtype,
        array.T.shape,
        array.T.tobytes(),
    )
    assert back.flags.writeable and back.flags.c_contiguous and back.flags.aligned


def test_a_wide_value_late_in_a_long_array_is_kept(small, path, monkeypatch):
    monkeypatch.setattr(tensorfile, "_CHUNK", 100)
    array = np.append(np.ones(999), 0.1)
    assert np.array_equal(reloaded(small, path, {"array": array})["array"], array)


def test_plain_values_keep_their_types(small, path):
    state = {"type": "array", 3: (1, 2.0, [None, True]), "far": -math.inf, "é": np.float32(0.1)}
    assert repr(reloaded(small, path, state)) == repr(state)


def test_equal_and_narrow_arrays_take_little_room(small, path):
    stars = np.random.default_rng(0).integers(1, 6, 100_000).astype(float)
    back = reloaded(small, path, {"a": stars, "b": stars.copy(), "c": np.full(100_000, np.nan)})
    assert path.stat().st_size < 110_000
    assert not np.shares_memory(back["a"], back["b"])


def test_the_file_is_plain_safetensors_without_names_or_class_paths(city_model_file, city):
    tensors = safetensors.numpy.load_file(city_model_file)
    with safetensors.safe_open(city_model_file, "np") as file:
        document = tensors[file.metadata()["document"]].tobytes().decode()
    assert json.loads(document)["type"] == "predictor"
    assert "starcast." not in document
    for name in city.users["name"].unique():
        assert f'"{name.lower()}"' not in document.lower()


def test_no_changed_byte_goes_unnoticed(small, path):
    small.save(path)
    whole = path.read_bytes()
    pairs = [(1, 1), (2, 3)]
    for place in np.random.default_rng(0).choice(len(whole), 300, replace=False):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match=path.name):
            starcast.load(path).predict(pairs)


@pytest.mark.parametrize("keep", [0, 5, 100, -1])
def test_a_cut_file_is_called_damaged(small, path, keep):
    small.save(path)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match="damaged"):
        starcast.load(path)


def test_a_newer_file_asks_for_an_upgrade(small, path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "VERSION", storage.VERSION + 1)
        small.save(path)
    with pytest.raises(InputError, match=r"newer starcast.*Upgrade"):
        starcast.load(path)


def test_other_things_are_not_taken_for_models(tmp_path):
    safetensors.numpy.save_file({"weights": np.ones(3)}, tmp_path / "other")
    (tmp_path / "ratings.csv").write_text("user,item,rating\n")
    for name in "other", "ratings.csv", "absent", ".":
        with pytest.raises(InputError, match="starcast fit"):
            starcast.load(tmp_path / name)


def test_indices_out_of_range_never_reach_a_kernel(small, path):
    replace(small, history=replace(small.history, other=small.history.other + 7)).save(path)
    with pytest.raises(InputError, match="do not fit together"):
        starcast.load(path)


def test_a_users_own_model_must_be_imported_first(small, path):
    @dataclass(frozen=True)
    class Mine(starcast.Model):
        name = "mine-alone"

    replace(small, model=Mine()).save(path)
    assert starcast.load(path).model == Mine()
    del DEFINED["mine-alone"]
    with pytest.raises(InputError, match="defined or imported first"):
        starcast.load(path)


def test_an_object_in_the_state_is_refused_and_the_old_file_stays(small, path):
    small.save(path)
    whole = path.read_bytes()
    with pytest.raises(InputError, match="cannot hold a set"):
        reloaded(small, path, {"seen": {1}})
    assert path.read_bytes() == whole
