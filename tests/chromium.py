"""A headless browser for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def launched():
    playwright = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    path = next(found, None) or pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visiting(browser, url, width=1200):
    """Yield the open page, then check that it raised no error and asked nothing of outsiders."""
    page, errors, requests = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(url)
        yield page
    finally:
        page.close()
    assert errors == []
    assert [asked for asked in requests if not asked.startswith(url)] == []


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
