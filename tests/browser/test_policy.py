"""The control for every other browser test: a violation of the content security policy is refused, and is seen."""

from playwright.sync_api import expect


def test_injected_script_and_style_are_refused_and_reported(open_page, violations):
    page = open_page(None)
    page.goto("/accounts/login/")
    injected = '<img src="/nothing" onerror="document.title = 1"><style>h1 { display: none }</style>'
    with page.expect_console_message(lambda message: "script-src-attr refused" in message.text):
        page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", injected)
    expect(page.locator("h1")).to_be_visible()
    assert "Sign in" in page.title()
    assert any("style-src-elem refused" in violation for violation in violations)
    violations.clear()
