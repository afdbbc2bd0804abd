import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
import pytest

import starcast
from starcast import Dataset, InputError, Means, Model, evaluate
from starcast.models.base import MissingColumn


@dataclass(frozen=True)
class Constant(Model):
    value: float = 3.0

    def fit(self, train, engine, seed):
        return {}

    def predict(self, state, pairs, engine):
        return np.full(len(pairs), self.value)


class Peeking(Model):
    """Repeats the user's published average, which in the raw table holds the answers."""

    def fit(self, train, engine, seed):
        return {"mean": float(train.rating.mean())}

    def predict(self, state, pairs, engine):
        return np.nan_to_num(pairs.users.number("published_mean"), nan=state["mean"])


class Needy(Constant):
    name: ClassVar[str] = "needy"

    def fit(self, train, engine, seed):
        raise MissingColumn("It needs the column 'shoe size'.")


class Broken(Constant):
    def predict(self, state, pairs, engine):
        return np.full(len(pairs), np.nan)


def quickly(data, models="means", **options):
    return evaluate(data, models, ranking=False, **options)


def noise(users=600, each=2):
    """Ratings that nothing can predict, with profiles that average them."""
    random = np.random.default_rng(0)
    ratings = pl.DataFrame(
        {
            "user": [f"u{n}" for n in range(users) for _ in range(each)],
            "item": [f"b{(n + k) % 30}" for n in range(users) for k in range(each)],
            "rating": random.integers(1, 6, users * each),
        }
    )
    rating = pl.col("rating")
    profiles = ratings.group_by("user").agg(average_stars=rating.mean(), review_count=pl.len())
    return ratings, profiles


def test_the_default_split_tests_the_latest_ratings(city):
    result = quickly(city)
    days = city.ratings["time"].dt.epoch("us").to_numpy() / 86_400e6
    tested = result.held_out.each(lambda pairs: pairs.time)
    assert result.plan.kind == "time"
    assert (tested >= result.plan.since).sum() == (days >= result.plan.since).sum() > 0
    assert len(tested) + result.held_out.trained_on[0] == len(city.ratings)
    assert sum(result.by_segment.pairs) == len(tested)
    assert result.notes == []


def test_without_times_the_split_is_random_and_says_so(city, caplog):
    undated = city.ratings.drop("time")
    result = quickly(undated)
    assert result.plan.kind == "random"
    assert "random" in result.notes[0] and result.notes[0] in caplog.text
    with pytest.raises(InputError, match="no times"):
        quickly(undated, split="time")


@pytest.mark.parametrize(
    ("split", "segments"),
    [
        (None, None),
        ("new-users", {"new-user", "both-new"}),
        ("new-items", {"new-item", "both-new"}),
    ],
)
def test_folds_test_every_rating_once(city, split, segments):
    result = quickly(city, Constant(), split=split, folds=3)
    errors = city.ratings["rating"].to_numpy() - 3
    assert len(result.held_out) == len(errors)
    assert result.scores["Constant"].rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result.scores["Constant"].mae == pytest.approx(np.mean(np.abs(errors)))
    assert segments is None or set(result.by_segment.labels) <= segments


def test_folds_in_time_follow_each_other(city):
    held_out = quickly(city, split="time", folds=3).held_out
    ends = [test.time.max() for test in held_out.tests]
    assert ends == sorted(set(ends))
    assert held_out.trained_on == sorted(set(held_out.trained_on))


@pytest.mark.parametrize("split", ["random", "new-users"])
def test_published_averages_do_not_give_hidden_ratings_away(split):
    scores = quickly(Dataset(*noise()), Peeking(), split=split, folds=2).scores
    assert scores["Peeking"].rmse >= 0.99 * scores["overall mean"].rmse


def test_nor_do_they_give_away_a_test_set_that_the_user_cut_off():
    ratings, profiles = noise()
    train, test = Dataset(ratings.gather_every(2), profiles), ratings.gather_every(2, 1)
    result = quickly(train, Peeking(), test=test, answers=test)
    assert result.scores["Peeking"].rmse >= 0.99 * result.scores["overall mean"].rmse
    assert "published averages" in result.notes[0]
    assert "published_mean" in train.users


def test_a_given_test_set_scores_as_fit_and_predict_do(city, city_folder):
    pairs, answers = city_folder / "test", city_folder / "answers.csv"
    result = quickly(city, "bayes", test=pairs, answers=answers)
    predicted = starcast.fit(city, "bayes").predict(starcast.read_pairs(pairs))
    errors = predicted["prediction"] - pl.read_csv(answers)["rating"]
    assert result.scores["bayes"].rmse == pytest.approx((errors**2).mean() ** 0.5)
    counted = dict(predicted["segment"].value_counts().rows())
    assert dict(zip(result.by_segment.labels, result.by_segment.pairs, strict=True)) == counted
    assert result.notes == []


def test_the_baselines_are_the_plain_means():
    train = pl.DataFrame({"user": list("abc"), "item": list("xxy"), "rating": [5, 5, 2]})
    result = quickly(train, test=[("a", "y"), ("d", "x")], answers=[2, 5])
    assert result.scores["overall mean"].predictions == pytest.approx([4, 4])
    assert result.scores["item mean"].predictions == pytest.approx([4 - 2 / 6, 4 + 2 / 7])
    assert result.scores["means"].rmse_interval is None
    assert "too few users" in result.verdict


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda answers: answers.head(5), "but 5 answers"),
        (lambda answers: answers.reverse(), "Answer 1 is for"),
        (lambda answers: None, "needs both"),
    ],
)
def test_answers_must_match_the_pairs(city, city_folder, spoil, message):
    answers = spoil(pl.read_csv(city_folder / "answers.csv"))
    with pytest.raises(InputError, match=message):
        quickly(city, test=city_folder / "test", answers=answers)


def test_testing_on_training_ratings_is_pointed_out(city):
    result = quickly(city, test=Dataset(city.ratings.head(50)))
    assert "50 of the 50 test pairs are also rated" in result.notes[0]


def test_the_verdict_tells_a_real_lead_from_chance(city):
    assert "beyond chance" in quickly(city, "bayes", folds=2).verdict
    twins = quickly(city, {"one": "means", "other": "means"})
    assert "may be chance" in twins.verdict


def test_models_are_labelled_by_their_settings_and_the_json_is_plain(city):
    found = evaluate(city, ["means", Means(sweeps=2), "means"]).to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert [model["name"] for model in found["models"]] == ["means", "means(sweeps=2)"]
    assert [model["name"] for model in found["baselines"]] == ["overall mean", "item mean"]
    first = found["models"][0]
    assert first["rmse_interval"][0] < first["rmse"] < first["rmse_interval"][1]
    assert 0 < first["recall_at_10"] < 1 and 0 < first["ndcg_at_10"] < 1


def test_recall_is_that_of_the_lists_that_recommend_gives(city, city_folder):
    answers = pl.read_csv(city_folder / "answers.csv")
    result = evaluate(city, "bayes", test=city_folder / "test", answers=answers)
    liked = answers.filter(pl.col("rating") >= 4)
    liked = liked.join(city.ratings, "user", "semi").join(city.ratings, "item", "semi")
    lists = pl.concat(starcast.fit(city, "bayes").recommend_all(10))
    hit = pl.col("rank").is_not_null().mean()
    recalls = liked.join(lists, ["user", "item"], "left").group_by("user").agg(hit)
    assert result.scores["bayes"].recall_at_10 == pytest.approx(recalls["rank"].mean())
    assert result.scores["bayes"].listed_users == len(recalls)


def test_the_estimate_for_auto_is_near_its_error_on_the_future(city, city_model, city_folder):
    estimate = evaluate(city).scores["auto"]
    predicted = city_model.predict(starcast.read_pairs(city_folder / "test"))["prediction"]
    errors = predicted - pl.read_csv(city_folder / "answers.csv")["rating"]
    low, high = estimate.rmse_interval
    assert abs((errors**2).mean() ** 0.5 - estimate.rmse) < high - low < 0.2
    assert 0 < estimate.ndcg_at_10 < 1


def test_a_seed_fixes_the_result_on_any_number_of_threads(city):
    def figures(**options):
        score = quickly(city, split="random", **options).scores["means"]
        return score.rmse, score.rmse_interval

    assert figures(seed=1, threads=1) == figures(seed=1, threads=2) != figures(seed=2)


def test_a_model_that_lacks_a_column_is_named_and_the_rest_go_on(city):
    result = quickly(city, ["means", Needy()])
    assert "needy" not in result.scores
    assert result.notes == ["Left out 'needy': It needs the column 'shoe size'."]
    with pytest.raises(InputError, match="shoe size"):
        quickly(city, Needy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "at least one model"),
        ({"models": "mean"}, "Nearest: 'means'"),
        ({"models": Broken()}, "finite number"),
        ({"models": [Means]}, "model"),
        ({"split": "new-user"}, "Nearest: 'new-users'"),
        ({"folds": 0}, "from 1 to 100"),
        ({"folds": 2.5}, "from 1 to 100"),
        ({"seed": -1}, "seed"),
        ({"test": [("u1", "b1")], "answers": [4], "folds": 2}, "no split and no folds"),
    ],
)
def test_bad_requests_are_refused(city, options, message):
    with pytest.raises(InputError, match=message):
        quickly(city, **options)


def test_too_little_data_for_the_split_is_refused():
    with pytest.raises(InputError, match="more data"):
        quickly(noise(users=2)[0], folds=10)
