"""One small invented city, shared by all the tests. Treat these fixtures as read-only."""

import pytest

import starcast
from starcast.generator import invent

RATINGS = 5000


@pytest.fixture(scope="session")
def city_folder(tmp_path_factory):
    """Yelp's layout, with the pairs to predict in `test/` and their `answers.csv`."""
    return starcast.generate(tmp_path_factory.mktemp("shared") / "city", RATINGS)


@pytest.fixture(scope="session")
def city_tables():
    """The same city in memory, with its planted truth."""
    return invent(RATINGS)


@pytest.fixture(scope="session")
def city(city_folder):
    return starcast.read(city_folder)


@pytest.fixture(scope="session")
def city_model(city):
    return starcast.fit(city)


@pytest.fixture(scope="session")
def city_model_file(city_model, city_folder):
    path = city_folder.with_suffix(".starcast")
    city_model.save(path)
    return path
