"""What a student does in the browser."""

import json
from urllib.parse import urlencode

from playwright.sync_api import expect

# It talks until it is cancelled, so that a test never races its end.
TICKER = "import time\nfor n in range(600):\n    print('tick', n, flush=True)\n    time.sleep(0.15)\n"


def sign_in(page, user, password):
    page.goto("/")
    page.get_by_label("Username").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#launch-form")).to_be_visible()


def launch(page, task="custom", providers=("none",), postures=("open",), code=None):
    page.goto("/?" + urlencode({"task": task, "provider": providers, "posture": postures}, doseq=True))
    if code is not None:
        page.locator("#code").fill(code)
    click_launch(page)


def click_launch(page):
    page.get_by_role("button", name="Launch").click()
    page.wait_for_url("**/launches/*/")


def open_run(page, name=None):
    tile = page.locator(f'[data-run="{name}"]' if name else ".tile")
    page.goto(tile.first.get_attribute("href"))


def until_finished(page):
    """Each run gets a wait of its own, since a busy machine plays few at once."""
    unfinished = page.locator(".tile:is(.queued, .running)")
    for last in reversed(range(unfinished.count())):
        expect(unfinished.nth(last)).not_to_be_attached()
    expect(page.locator("#live[data-finished]")).to_be_attached()


def until_more_output(page):
    lines = page.locator('#events [data-kind="stdout"]')
    expect(lines.nth(lines.count() + 2)).to_be_attached()


def cancel(page):
    page.get_by_role("button", name="Cancel").click()
    until_finished(page)


def downloaded_events(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    return [json.loads(line) for line in download.value.path().read_text().splitlines()]


def assert_each_event_is_shown_once(page):
    expect(page.locator('#events [data-kind="finished"]')).to_be_attached()
    shown = page.locator("#events [data-seq]").evaluate_all("rows => rows.map(row => Number(row.dataset.seq))")
    assert shown == [event["seq"] for event in downloaded_events(page)] == list(range(1, len(shown) + 1))


def open_terminal(page, provider, posture):
    page.get_by_role("link", name="Terminal", exact=True).click()
    form = page.locator(".free-seat").first
    form.get_by_label("Provider").select_option(provider)
    form.get_by_label("Posture").select_option(posture)
    form.get_by_role("button", name="Open a terminal").click()
    seat = page.locator(f'.seat[data-provider="{provider}"]')
    expect(seat).to_have_attribute("data-state", "awake")
    return seat
