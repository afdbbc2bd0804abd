import chromium
import numpy as np
import polars as pl
import pytest

from starcast import Dataset, evaluate
from starcast.evaluation import Section, Table
from starcast.evaluation.metrics import Groups

MARKUP = "<img src=x onerror=alert(1)></svg>[bold]"


@pytest.fixture(scope="module")
def browser():
    with chromium.launched() as browser:
        yield browser


@pytest.fixture(scope="module")
def planted():
    """Four branches of a loved chain, whose name and category look like markup."""
    random = np.random.default_rng(0)
    names = [MARKUP] * 4 + [f"Grim {n}" for n in range(4)] + [f"Place{n}" for n in range(32)]
    categories = [[MARKUP]] * 4 + [["Towing"]] * 4 + [["Food"]] * 32
    items = pl.DataFrame({"item": range(40), "name": names, "categories": categories})
    pairs = random.choice(300 * 40, 2000, replace=False)
    quality = np.repeat([5, 1.5, 3.3], [4, 4, 32])[pairs % 40]
    ratings = {
        "user": pairs // 40,
        "item": pairs % 40,
        "rating": np.clip(np.round(quality + random.normal(0, 0.7, 2000)), 1, 5),
        "time": 1_300_000_000 + 40_000 * np.arange(2000),
    }
    result = evaluate(Dataset(pl.DataFrame(ratings), items=items), {MARKUP: "means"})
    odd = Groups(result.held_out.users % 2, ["even", MARKUP])
    return result.with_sections(
        Section("Published", MARKUP, Table(["Method", "RMSE"], [[MARKUP, 1.23456], ["b", None]])),
        Section("By parity", content=result.breakdown(odd)),
    )


def test_planted_tastes_come_first_and_last(planted):
    categories, chains, words = planted.tastes.values()
    assert [categories[0].label, categories[-1].label] == [MARKUP, "Towing"]
    assert [(chain.label, chain.items) for chain in chains] == [(MARKUP, 4)]
    assert [word.label for word in words] == ["grim"]
    assert chains[0].effect > 0.5 > -0.5 > words[0].effect


def test_text_notebook_and_json_show_the_same_figures(planted):
    rmse = f"{planted.scores[MARKUP].rmse:.4f}"
    assert all(text in repr(planted) for text in (rmse, MARKUP, "Recall@10", "1.2346"))
    assert rmse in planted._repr_html_() and "<img" not in planted._repr_html_()
    assert planted.to_dict()["sections"][0]["rows"] == [[MARKUP, 1.23456], ["b", None]]


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_is_whole_offline_and_keeps_names_as_text(planted, browser, tmp_path, width):
    planted.write_html(tmp_path / "report.html")
    with chromium.visiting(browser, (tmp_path / "report.html").as_uri(), width) as page:
        assert page.inner_text("h1") == planted.verdict
        assert page.locator("h2").all_inner_texts() == [
            "Comparison",
            "Recommendations",
            "Error by segment",
            "Known against unknown",
            "Error by history length",
            "Error by popularity",
            "Error over time",
            "Calibration",
            "Most and least liked",
            "Published",
            "By parity",
        ]
        assert page.locator("img, script").count() == 0
        assert page.locator(".bars .name").first.inner_text() == MARKUP
        dots = [dot.bounding_box()["x"] for dot in page.locator(".intervals circle").all()]
        assert dots == sorted(dots) and dots[-1] > dots[0] + 50
        assert not chromium.overflows(page)


def test_the_page_needs_no_times_attributes_or_spread(tmp_path):
    train = pl.DataFrame({"user": list("abc"), "item": list("xxy"), "rating": [4, 4, 4]})
    evaluate(train, "means", test=[("d", "z")], answers=[4]).write_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        "Calibration" in page
        and "Error over time" not in page
        and "nan" not in page.split("</style>")[1]
    )
