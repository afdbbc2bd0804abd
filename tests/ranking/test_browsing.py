import polars as pl
import pytest
from small import dataset

import starcast


def test_similar_items_share_their_visitors(clubs_model):
    found = clubs_model.similar("1-4", 20)
    assert found["item"].str.starts_with("1-").all() and "1-4" not in found["item"]
    assert found["rank"].to_list() == list(range(1, 21))
    assert found["similarity"].is_sorted(descending=True)
    assert found["similarity"].is_between(0, 1).all()


def test_similar_items_share_their_kind_and_pass_the_filters(city_model, places):
    thai = places.filter(pl.col("categories").str.contains("Thai"))["item"][0]
    assert city_model.similar(thai, 5)["categories"].str.contains("Thai").all()
    pizzas = city_model.similar(thai, 500, category="Pizza")
    expected = places.filter("open", pl.col("categories").str.contains("Pizza"))
    assert sorted(pizzas["item"]) == sorted(expected["item"])


def test_a_just_opened_place_is_like_others_of_its_kind(city_model):
    opened = pl.DataFrame({"item": ["new"], "categories": [["Restaurants", "Pizza"]]})
    assert city_model.similar("new", 5, items=opened)["categories"].str.contains("Pizza").all()


def test_a_name_in_place_of_an_id_is_answered_with_the_id(city_model, places):
    item, name = places.unique("name", keep="none").sort("item").select("item", "name").row(0)
    with pytest.raises(starcast.InputError, match=f"That is a name.*'{item}'"):
        city_model.similar(name)


def test_search_forgives_case_accents_and_apostrophes():
    names = ["Old Café", "Zoë's Café", "Café (Zoe)", None]
    table = pl.DataFrame({"item": ["a", "b", "c", "d"], "name": names})
    ratings = pl.DataFrame({"user": list("uvwx"), "item": list("aabd"), "rating": [1, 2, 4, 5]})
    model = starcast.fit(ratings, "means", items=table)

    def found(text):
        return model.search(text)["item"].to_list()

    assert found("CAFE") == ["c", "a", "b"]  # By how it begins, and then by ratings.
    assert found("cafe zoes") == ["b"]
    assert found("(") == ["c"]
    assert found("d")[0] == "d"
    assert found("tea") == []


def test_of_equally_similar_items_the_better_known_come_first():
    items = {"item": ["x", "y", "z"], "categories": ["Thai"] * 3}
    fitted = starcast.fit(dataset("a x 4, a y 4, b y 4, c y 4, b z 4, c z 4", items=items), "means")
    opened = [{"item": "new", "categories": ["Thai"]}]
    assert fitted.similar("new", items=opened)["item"].to_list() == ["y", "z", "x"]
