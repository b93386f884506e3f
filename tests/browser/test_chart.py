"""The Tradeoff chart, drawn from real runs."""

from itertools import combinations

from playwright.sync_api import expect

from tests.browser import steps

PHONE_PX = 360


def label_boxes(page):
    expect(page.locator("#chart")).to_have_attribute("aria-busy", "false")
    return page.locator("#chart .annotation .bg").evaluate_all("all => all.map(box => box.getBoundingClientRect())")


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def test_the_chart_draws_each_provider_legibly_and_changes_its_axis(open_page):
    # The instructor's chart holds none of the runs that other tests make as the student.
    page = open_page("instructor", viewport={"width": PHONE_PX, "height": 740})
    for task in ("kernel-exposure", "overhead"):
        steps.launch(page, task, ["none", "docker", "wasm"])
        steps.until_finished(page)

    page.goto("/tradeoff/")
    for cost in ("Cold start", "Syscall slow-down"):
        page.locator("#view").get_by_text(cost).click()
        expect(page.locator("#chart .xtitle")).to_contain_text(cost)
        boxes = label_boxes(page)
        assert len(boxes) == 3
        assert not any(overlap(*pair) for pair in combinations(boxes, 2))
        assert all(box["left"] >= 0 and box["right"] <= PHONE_PX for box in boxes)
    assert "cost=syscall" in page.url

    for path in ("/tradeoff/", "/providers/", "/postures/"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX, path
