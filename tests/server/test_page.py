import re

import chromium
import numpy as np
import polars as pl
import pytest

import starcast

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium.launched() as browser:
        yield browser


def expect_list(page, listed):
    expect(page.locator("#list .name")).to_have_text(listed["name"].to_list())
    stars = [f"{prediction:.1f}" for prediction in listed["prediction"]]
    expect(page.locator("#list .stars b")).to_have_text(stars)


def unlock(page, token):
    page.fill("#token", token)
    page.keyboard.press("Enter")


def fitted(model, levels):
    """A model of items with no coordinates, whose names and category look like markup."""
    random = np.random.default_rng(0)
    pairs = random.choice(40 * 20, 400, replace=False)
    ratings = {"user": pairs // 20, "item": pairs % 20, "rating": random.choice(levels, 400)}
    names = [f"{MARKUP}{'W' * 60}{n}" for n in range(20)]
    items = pl.DataFrame({"item": range(20), "name": names, "categories": [[MARKUP]] * 20})
    return starcast.fit(starcast.Dataset(pl.DataFrame(ratings), items=items), model)


@pytest.mark.parametrize("width", [1200, 360])
def test_rating_by_keyboard_changes_the_list(browser, server, city_model, width):
    word = city_model.search("", 1)["name"][0].split()[-1]
    found = city_model.search(word, 6)
    rated = {found["item"][0]: 5}
    before, after = city_model.recommend(), city_model.recommend(rated=rated, probabilities=True)
    assert before["item"].to_list() != after["item"].to_list()
    with chromium.visiting(browser, server.url, width) as page:
        expect_list(page, before)
        for _ in range(2):
            page.keyboard.press("Tab")
        page.keyboard.type(word)
        expect(page.locator("#found .name")).to_have_text(found["name"].to_list())
        for key in ["Tab", *["ArrowRight"] * 4]:
            page.keyboard.press(key)
        expect(page.locator("#rated input:checked")).to_have_value("5")
        expect_list(page, after)

        best = page.locator("#list li").first
        chances = [f"{after[f'p_{star}'][0]:.0%}" for star in range(1, 6)]
        expect(best.locator(".chances small:first-child")).to_have_text(chances)
        best.locator("summary").press("Enter")
        expect(best.locator("tbody tr").first).to_contain_text("The overall mean")
        expect(best.locator("tfoot")).to_contain_text(f"{after['prediction'][0]:.2f}")
        assert page.locator("#top").is_visible() == (width < 500)
        assert not chromium.overflows(page)

        page.locator(".remove").press("Enter")
        expect_list(page, before)
        expect(page.locator("#query")).to_be_focused()


def test_the_filters_reach_the_list(browser, server, city_model):
    point = city_model.search("", 1)["latitude", "longitude"].row(0)
    with chromium.visiting(browser, server.url) as page:
        page.select_option("#category", "Restaurants")
        page.select_option("#near", index=1)
        page.select_option("#within", "10")
        page.select_option("#by", "stars")
        page.fill("#user", "u1")
        page.keyboard.press("Enter")
        filters = {"category": "Restaurants", "near": point, "within": 10, "by": "stars"}
        expect_list(page, city_model.recommend("u1", **filters))
        expect(page.locator("#list .facts").first).to_contain_text(" km")


def test_a_search_without_result_and_a_lost_server_are_told(browser, server):
    with chromium.visiting(browser, server.url) as page:
        page.fill("#query", "no such place")
        expect(page.locator("#found-note")).to_have_text("No place has that name.")
        page.route("**/recommend", lambda route: route.abort())
        page.select_option("#by", "stars")
        expect(page.locator("#problem")).to_contain_text("does not answer")


def test_a_token_opens_the_page_and_names_stay_text(browser, locked):
    model = fitted("bayes", range(11))
    locked.switch_to(model)
    with chromium.visiting(browser, locked.url, 360) as page:
        unlock(page, "wrong")
        expect(page.locator("#problem")).to_have_text("That is not the server's token.")
        unlock(page, locked.token)
        page.locator("#found select").first.select_option("0")
        expect_list(page, model.recommend(rated={model.search("", 1)["item"][0]: 0}))
        expect(page.locator("#category option")).to_have_text(["Any", MARKUP])
        expect(page.locator("#list li").first.locator(".chances i")).to_have_count(11)
        expect(page.locator("#near")).to_be_hidden()
        assert page.locator("img").count() == 0
        assert not chromium.overflows(page)


def test_a_continuous_scale_shows_an_interval(browser, locked):
    locked.switch_to(fitted("bayes", np.linspace(0, 1, 300)))
    with chromium.visiting(browser, locked.url) as page:
        unlock(page, locked.token)
        expect(page.locator(".chances").first).to_have_text(re.compile(r"90%: 0\.\d\d to"))


def test_a_plain_model_lists_items_and_says_what_it_lacks(browser, locked):
    model = fitted("means", range(1, 6))
    locked.switch_to(model)
    with chromium.visiting(browser, locked.url) as page:
        unlock(page, locked.token)
        expect_list(page, model.recommend())
        expect(page.locator("#rated-note")).to_contain_text("takes no ratings of yours")
        expect(page.locator("#found input")).to_have_count(0)
