"""Double clicks and the Back button. They play no run, so a plain server will do."""

import threading

from playwright.sync_api import expect

from labapp.accounts.models import User
from labapp.courses.joining.codes import rotate_code
from labapp.runs.models import Launch
from labapp.submissions import repeats
from tests.browser.test_staff_keys import _database_beside_playwrights_loop  # noqa: F401
from tests.labapp.conftest import course, heartbeat  # noqa: F401

# ruff: noqa: F811

ADD_HTMX_BUTTON = """() => {
  document.querySelector("#launch-form").insertAdjacentHTML(
    "afterbegin", '<button type="button" id="htmx" hx-post="/" hx-swap="none">By htmx</button>');
  htmx.process(document.querySelector("#htmx"));
  window.answered = 0;
  addEventListener("htmx:afterRequest", ({ target }) => (window.answered += target.id === "htmx"));
}"""


def test_a_double_click_acts_once_and_a_new_press_acts_again(new_context, live_server, course, heartbeat, monkeypatch):
    # The first response is held back until the second click has reached the server.
    second_waits, wait, record = threading.Event(), repeats._wait_for_first, repeats._record
    monkeypatch.setattr(repeats, "_wait_for_first", lambda receipt: second_waits.set() or wait(receipt))
    monkeypatch.setattr(repeats, "_record", lambda *arguments: second_waits.wait(20) and record(*arguments))
    with new_context(base_url=live_server.url) as context:
        page = context.new_page()
        page.goto(rotate_code(course).get_absolute_url())
        for name in ("name", "username", "password1", "password2"):
            page.fill(f"[name={name}]", "a long secret" if "password" in name else "zoe")
        page.get_by_role("button", name="Make my account and join").dblclick(delay=100)
        expect(page.get_by_text("You sign in as zoe")).to_be_visible()
        assert (second_waits.is_set(), User.objects.count()) == (True, 1)

        page.goto("/")
        for launches in (1, 2):
            page.locator(".launch-bar button").click()
            page.wait_for_url("**/launches/*/")
            assert Launch.objects.count() == launches
            page.go_back()

        page.evaluate(ADD_HTMX_BUTTON)
        page.locator("#htmx").dblclick()
        page.wait_for_function("() => window.answered === 2")
        assert Launch.objects.count() == 3
        page.locator("#htmx").click()
        page.wait_for_function("() => window.answered === 3")
        assert Launch.objects.count() == 4
