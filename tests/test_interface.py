"""The library's calls take the same kinds of argument, and say what they did."""

import pandas as pd
import polars as pl
import pytest
from small import dataset

import starcast
from starcast.terminal import show


def test_every_call_takes_a_path(city_model, city, city_folder):
    pairs, new = city_folder / "test", city_folder / "answers.csv"
    assert city_model.predict(pairs).equals(city_model.predict(starcast.read_pairs(pairs)))
    assert set(city_model.update(new).predict(pairs)["segment"]) == {"known"}
    scores = (starcast.evaluate(d, "means", ranking=False).scores for d in (city_folder, city))
    assert len({each["means"].rmse for each in scores}) == 1


def test_a_dataset_can_be_predicted(city_model, city):
    assert city_model.predict(city).equals(city_model.predict(city.ratings))


def test_columns_can_be_named_wherever_an_error_asks_for_it(city_model):
    frame = pl.DataFrame({"a": ["zed"], "b": ["b1"], "c": [4]})
    columns = {"user": "a", "item": "b", "rating": "c"}
    updated = city_model.update(frame, columns=columns)
    assert updated.predict(frame, columns=columns)["segment"][0] == "known"


@pytest.mark.parametrize(
    "rated",
    [
        [("b1", 5), ("b2", 1)],
        pd.Series({"b1": 5, "b2": 1}),
        pl.DataFrame({"item": ["b1", "b2"], "stars": [5, 1]}),
    ],
)
def test_own_ratings_in_any_usual_shape(city_model, rated):
    def answers(rated):
        return (
            city_model.predict([(None, "b3")], rated=rated).rows(),
            city_model.recommend(rated=rated).rows(),
            city_model.explain(None, "b3", rated=rated).parts,
        )

    assert answers(rated) == answers({"b1": 5, "b2": 1})


def test_one_item_cannot_be_rated_twice_under_two_spellings(city_model):
    with pytest.raises(starcast.InputError, match="two different"):
        city_model.recommend(rated={7: 5, "7": 1})


def test_an_explanation_gives_away_a_mistyped_id(city_model, caplog):
    assert "no rating by this user or of this item" in repr(city_model.explain("U1", "B1"))
    assert "no rating" not in repr(city_model.explain("u1", "b1"))
    assert "no rating" not in repr(city_model.explain(None, "b1"))
    assert not caplog.text


def test_an_update_with_only_items(city_model, caplog):
    updated = city_model.update(items=[{"item": "new", "name": "Blue Heron"}])
    assert updated.search("blue heron")["item"][0] == "new"
    assert "0 new ratings, 0 new users and 1 new item." in caplog.text


def test_a_rating_sent_again_without_its_time_is_no_new_rating():
    dated, undated = dataset("a x 5 1, a y 2 2, b x 4 3"), dataset("a x 5, a y 2, b x 4")
    for old, new in (dated, undated), (undated, dated):
        fitted = starcast.fit(old, "bayes")
        assert fitted.update(new) is fitted
    assert starcast.fit(dated, "bayes").update(dataset("a x 5 9, a y 2 2")).added == 1


def test_an_update_with_swapped_columns_is_refused(city_model, city):
    with pytest.raises(starcast.InputError, match="swapped"):
        city_model.update(city.ratings.select("rating", user="item", item="user").head(100))


def test_a_model_shows_only_what_was_changed():
    blend = starcast.Blend(members=(starcast.ALS(rank=8), "means"))
    assert repr(blend) == "Blend(members=(ALS(rank=8), Means()))"
    assert repr(starcast.Auto()) == "Auto()"


def test_a_class_is_not_taken_for_a_model(city):
    with pytest.raises(starcast.InputError, match="not a model"):
        starcast.fit(city, starcast.ALS)


def test_an_evaluation_says_a_thing_once(city, caplog):
    blend = starcast.Blend(members=("means", "carrillo-category-means"))
    starcast.evaluate(city.ratings, blend, folds=3, ranking=False)
    assert caplog.text.count("goes on without") == 1


def test_an_update_names_the_filters_that_need_a_refit(caplog):
    fitted = starcast.fit(dataset("a x 5, a y 2, b x 4"), "bayes")
    fitted.update(items=[{"item": "x", "categories": ["Thai"]}])
    assert "attributes of 1 item" in caplog.text
    assert "fitted without the items' 'categories'" in caplog.text


def test_a_name_given_for_a_rated_id_leads_to_the_id(city_model):
    place = city_model.search("", 1).row(0, named=True)
    with pytest.raises(starcast.InputError, match="That is a name"):
        city_model.recommend(rated={place["name"]: 5})


def test_a_name_cannot_drive_the_terminal_from_an_explanation(capsys):
    data = dataset("a x 5, a y 2, b x 4", items={"item": ["x\x1b[2J"], "name": ["Ex"]})
    show(starcast.fit(data, "bayes").explain("a", "x\x1b[2J").render())
    assert "\x1b[2J" not in capsys.readouterr().out


def test_ratings_that_are_all_alike_do_not_cost_an_update_its_published_averages(city_model):
    def stars(average):
        users = [{"user": "zed", "average_stars": average, "review_count": 101}]
        updated = city_model.update([("zed", "b1", 5)], users=users)
        return updated.predict([("zed", "b2")])["prediction"][0]

    assert stars(2.0) + 0.5 < stars(4.0)
