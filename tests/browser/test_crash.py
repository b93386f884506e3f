"""One click shows the three kinds of crash recovery, and the timeline tells a replay in order."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import assert_each_event_is_shown_once, click_launch, open_run, until_finished


@pytest.mark.slow
def test_one_click_compares_fail_retry_and_restore(page):
    page.get_by_label("A crash at step 15").check()
    expect(page.locator("#tally")).to_have_text("1 provider × 3 postures = 3 runs")  # noqa: RUF001
    click_launch(page)
    until_finished(page)

    fail, retry, restore = page.locator(".takeaways p").all_inner_texts()
    assert "stopped there" in fail
    assert ("replayed 5 steps" in retry, "charged twice" in retry) == (True, True)
    assert ("replayed only step 15" in restore, "charged once" in restore) == (True, True)

    open_run(page, "docker/defensive + retry")
    assert_each_event_is_shown_once(page)
    steps = page.locator('#events [data-kind="step"] i').all_inner_texts()
    assert steps == [f"step {number}" for number in (*range(1, 16), *range(11, 31))]
