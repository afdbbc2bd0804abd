from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from pytest import approx
from small import dataset, predict

import starcast
from starcast import Blend, Segments
from starcast.models.base import MissingColumn


@dataclass(frozen=True)
class Always(starcast.Model):
    """A model of a user's own."""

    stars: float = starcast.setting(3.0, "The one answer.")

    def fit(self, train, engine, seed):
        return {}

    def predict(self, state, pairs, engine):
        return np.full(len(pairs), self.stars)


def all_of(stars_of_known, stars_of_new):
    """On each of 2,000 days, one regular and one newcomer rate the same item."""
    rows = (f"a x {stars_of_known} {day}, u{day} x {stars_of_new} {day}" for day in range(2000))
    return dataset(", ".join(rows))


@pytest.mark.parametrize(
    ("weights", "expected"),
    # The errors are -2 and +1, which cancel at 1:2, while their squares are as 4:1.
    [("least-error", 4), ("inverse-error", 0.2 * 2 + 0.8 * 5), ("equal", 3.5)],
)
def test_weights_follow_validation_error(weights, expected):
    fitted = starcast.fit(all_of(4, 4), Blend((Always(2), Always(5)), weights))
    assert predict(fitted, "a x, new new") == approx([expected] * 2, abs=0.02)


def test_no_weight_is_negative():
    fitted = starcast.fit(all_of(4, 4), Blend((Always(2), Always(3))))
    assert predict(fitted, "a x") == approx([3])


def test_each_segment_has_its_own_weights():
    data, members = all_of(5, 1), (Always(1), Always(5))
    known, new = predict(starcast.fit(data, Blend(members)), "a x, new x")
    assert known > 4.5 and new < 1.5
    pooled = starcast.fit(data, Blend(members, by_segment=False))
    assert predict(pooled, "a x, new x") == approx([3, 3])


def test_the_shift_brings_members_to_the_training_mean():
    fitted = starcast.fit(all_of(4, 4), Blend((Always(1), Always(2)), shift=True))
    assert predict(fitted, "a x") == approx([4])


def test_a_blend_goes_on_while_any_member_can_run(caplog):
    data = dataset("a x 1, b x 5")
    assert predict(starcast.fit(data, Blend(["carrillo-votes", Always(2)])), "a x") == [2]
    assert "goes on without 'carrillo-votes'. It needs numeric 'votes_" in caplog.text
    with pytest.raises(MissingColumn, match="categories"):
        starcast.fit(data, Blend(["carrillo-votes", "carrillo-clusters"]))


def test_a_member_that_leaves_gaps_is_named():
    class Gaps(Always):
        def predict(self, state, pairs, engine):
            return np.where(pairs.users.is_new, np.nan, 3)

    with pytest.raises(starcast.InputError, match="Gaps' cannot be blended"):
        starcast.fit(all_of(4, 4), Blend([Always(), Gaps()]))


def test_segments_route_each_pair_and_survive_saving(tmp_path):
    model = Segments(Always(1), Always(2), Blend([Always(2), Always(4)]), both_new=Always(1))
    starcast.fit(dataset("a x 1, b x 5"), model).save(tmp_path / "own.starcast")
    loaded = starcast.load(tmp_path / "own.starcast")
    assert predict(loaded, "a new, new new, new x, a x") == [3, 1, 2, 1]
    assert len(loaded.state["parts"]) == 3


def test_ensembles_ask_for_what_their_members_need():
    assert not Segments().uses_attributes and not Blend().uses_first_names
    nested = Segments(new_user=Blend(["means", "carrillo-gender"]))
    assert nested.uses_attributes and nested.uses_first_names


def test_the_default_model_can_be_a_member(city, city_model):
    pairs = pl.DataFrame({"user": ["u1", "new"], "item": ["b2", "b2"]})
    routed = starcast.fit(city, Segments(known="auto", new_user=Always(2))).predict(pairs)
    assert routed["prediction"].to_list() == approx([city_model.predict(pairs)["prediction"][0], 2])


@pytest.mark.parametrize(
    ("members", "message"),
    [((), "at least one"), (["mean"], "Nearest: 'means'"), ([Always], "models or their names")],
)
def test_bad_members_are_refused(members, message):
    with pytest.raises(starcast.InputError, match=message):
        Blend(members)
