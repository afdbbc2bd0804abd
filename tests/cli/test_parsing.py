import pytest

import starcast
from starcast.cli.app import parse
from starcast.cli.options import parse_rated, parse_settings
from starcast.models import MODULES, as_model
from starcast.settings import as_text, configured, flattened

AWKWARD_IDS = ["-nab", "--x", "-o_1", "-h", "-5", "a=b", "[1]", "7.0", "none"]


def arguments(line):
    return parse(line.split())[1].arguments


@pytest.mark.parametrize("id", AWKWARD_IDS)
def test_any_id_is_a_value(id):
    found = arguments(f"explain m --user {id} --rated {id}=5 x{id}=1 --item {id} --json")
    assert (found["user"], found["item"], found["json"]) == (id, id, True)
    assert parse_rated(found["rated"]) == {id: 5, f"x{id}": 1}
    found = arguments(f"recommend m --among a {id} -n 3 --user {id}")
    assert (found["filters"].among, found["n"], found["user"]) == (["a", id], 3, [id])


def test_rated_ends_at_the_next_option_and_may_be_repeated():
    found = arguments("recommend m --rated a=5 -b=4 --threads=2 --rated c=1 --near -33.9,151.2")
    assert (found["rated"], found["threads"]) == (["a=5", "-b=4", "c=1"], 2)
    assert found["filters"].near == "-33.9,151.2"


def test_a_forgotten_value_is_not_taken_from_the_next_option():
    with pytest.raises(starcast.InputError, match="--user"):
        arguments("recommend m --user --all-users")


def test_settings_take_their_fields_types():
    changes = parse_settings(["rank=8", "penalty=none", "biases=off", "bias-penalty=1e-2"])
    assert configured("als", changes) == starcast.ALS(8, None, biases=False, bias_penalty=0.01)


def test_members_are_set_by_name_and_reached_by_dots():
    blend = configured("blend", {"members.als.rank": "3", "members": "means, als"})
    assert blend.members == (starcast.Means(), starcast.ALS(rank=3))
    routed = configured("segments", {"known": "knn", "known.baseline.sweeps": "2"})
    assert routed.known.baseline == starcast.Means(sweeps=2)
    with pytest.raises(starcast.InputError, match=r"no setting 'members\.gregory\.x'"):
        configured("blend", {"members.gregory.x": "1"})


@pytest.mark.parametrize("name", MODULES)
def test_every_setting_can_be_typed_as_it_is_shown(name):
    model = as_model(name)
    shown = {key: as_text(value) for key, value in flattened(model).items()}
    assert configured(name, shown) == model
