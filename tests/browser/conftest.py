"""Chromium, on the real server, runner and Redis."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.steps import sign_in

WAIT_MS = 90_000


# While it is open, Playwright holds the thread's event loop, which the asynchronous tests need back.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser, site):
    """Opens a page, signed in unless `user` is None. A script's error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def open_page(user="student", site=site, **options):
        contexts.append(context := browser.new_context(base_url=site.url, **options))
        context.set_default_timeout(WAIT_MS)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda r: r.url.startswith((site.url, "data:", "blob:")) or faults.append(r.url))
        page = context.new_page()
        if user:
            sign_in(page, user, site.passwords[user])
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_page):
    return open_page()
