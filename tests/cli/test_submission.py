from pathlib import Path

import pytest

PAIRS = "review_id,user_id,business_id\n007,u1,b1\n-r2,u2,b2\nr3,nobody,b3\n"
LOOKUP = "user_id,business_id,RecommendationId\nu2,b2,1\nu1,b1,3\nnobody,b3,2\n"


def submit(cli, sample, flags="", pairs=PAIRS, lookup=LOOKUP):
    for name, text in {"pairs": pairs, "sample": sample, "lookup": lookup}.items():
        Path(f"{name}.csv").write_text(text)
    return cli(f"predict model pairs.csv --like sample.csv {flags}")


@pytest.mark.parametrize(
    ("sample", "flags"),
    [
        ("review_id,stars\nr3,{}\n007,{}\n-r2,{}\n", ""),
        ("user_id,business_id,stars\nnobody,b3,{}\nu1,b1,{}\nu2,b2,{}\n", ""),
        ("RecommendationId,Stars\n2,{}\n3,{}\n1,{}\n", "--lookup lookup.csv"),
    ],
)
def test_each_layout_keeps_the_samples_header_and_order(cli, city_model, sample, flags):
    stars = city_model.predict([("nobody", "b3"), ("u1", "b1"), ("u2", "b2")])["prediction"]
    assert submit(cli, sample.format(1, 1, 1), flags).out == sample.format(*stars)


@pytest.mark.parametrize(
    ("sample", "more", "cause"),
    [
        ("review_id,stars\nr3,1\nr9,1\n", {}, "such as 'r9'"),
        ("review_id,stars\nr3,1\n", {"pairs": "user,item\nu1,b1\n"}, "no review_id column"),
        ("RecommendationId,Stars\n1,1\n", {}, "--lookup FILE"),
        ("RecommendationId,Stars\n9,1\n", {"flags": "--lookup lookup.csv"}, "such as '9'"),
        ("Other,Stars\n1,1\n", {"flags": "--lookup lookup.csv"}, "none of the columns"),
        (
            "RecommendationId,Stars\n1,1\n",
            {"flags": "--lookup lookup.csv", "lookup": LOOKUP + "u3,b3,1\n"},
            "more than one pair",
        ),
        ("stars\n1\n", {}, "no sample submission"),
    ],
)
def test_a_sample_that_does_not_match_is_refused(cli, sample, more, cause):
    result = submit(cli, sample, **more)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
