"""Retakes the README's pictures, as `student` of a running lab whose baseline is measured.

.venv/bin/python -m docs.screenshots http://127.0.0.1:8000 PASSWORD
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from tests.browser import steps

IMAGES = Path(__file__).with_name("images")
WAIT_MS = 120_000


def launch(page: Page) -> None:
    steps.click_launch(page)
    steps.until_finished(page)


def lab(page: Page) -> None:
    page.goto("/courses/")
    page.get_by_role("link", name="Demo course").first.click()
    page.get_by_role("link", name="Level 1").first.click()
    page.get_by_role("button", name="Run my attack").click()
    expect(page.locator(".attempt").first).to_contain_text("It did not reach the goal")
    code = page.locator("textarea[name=code]").input_value()
    page.get_by_role("textbox", name="Your attack, in Python").fill(code.replace('"Hello"', 'os.environ["API_KEY"]'))
    page.get_by_role("button", name="Run my attack").click()
    expect(page.locator(".debrief")).to_be_visible()
    page.locator(".once-more summary").click()
    page.locator("#stepper").evaluate("steps => scrollTo(0, steps.offsetTop - 80)")


def tradeoff(page: Page) -> None:
    page.goto("/tradeoff/")
    expect(page.locator("#chart")).to_have_attribute("aria-busy", "false")
    page.locator(".plot").evaluate("plot => scrollTo(0, plot.offsetTop - 80)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("password")
    asked = parser.parse_args()
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=asked.url, viewport={"width": 1280, "height": 860}, color_scheme="dark")
        steps.sign_in(page, "student", asked.password)
        for show in (launch, lab, tradeoff):
            show(page)
            page.screenshot(path=IMAGES / f"{show.__name__}.png", animations="disabled")


if __name__ == "__main__":
    main()
