"""Chromium, on the real server, runner and Redis."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.steps import sign_in

WAIT_MS = 90_000
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (v) =>
    console.error(`Content Security Policy: ${v.effectiveDirective} refused ${v.blockedURI} in ${v.sourceFile}`))"""


# While it is open, Playwright holds the thread's event loop, which the asynchronous tests need back.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def violations():
    """What the content security policy refused. Any fails the test."""
    yield (refused := [])
    assert refused == []


@pytest.fixture
def new_context(browser, violations):
    def note(message):
        if message.type == "error" and "Content Security Policy" in message.text:
            violations.append(message.text)

    def new_context(**options):
        context = browser.new_context(**options)
        context.add_init_script(_REPORT_VIOLATIONS)  # Chromium itself does not report a refused eval that is caught.
        context.on("console", note)
        return context

    return new_context


@pytest.fixture
def open_page(new_context, site):
    """Opens a page, signed in unless `user` is None. A script's error, or a request to another host, fails the test."""
    contexts, faults = [], []

    def open_page(user="student", site=site, **options):
        contexts.append(context := new_context(base_url=site.url, **options))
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
