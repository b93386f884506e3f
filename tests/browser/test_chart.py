"""The Tradeoff chart and the chooser, in a browser."""

import re
from itertools import combinations

from playwright.sync_api import expect

from labapp.comparison.charts.log_scale import LogScale
from labapp.comparison.charts.marks import Axis, Level, Mark, Spread
from labapp.comparison.charts.tradeoff import Scale, tradeoff_figure
from tests.browser import steps

PHONE_PX = 360


def label_boxes(page):
    expect(page.locator("#chart")).to_have_attribute("aria-busy", "false")
    labels = page.locator("#chart .annotation", has_text=re.compile(r"\S"))
    return labels.locator(".bg").evaluate_all("all => all.map(box => box.getBoundingClientRect())")


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def assert_legible(page, count):
    boxes = label_boxes(page)
    assert len(boxes) == count
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    assert all(box["left"] >= 0 and box["right"] <= page.viewport_size["width"] for box in boxes)


def draw_a_crowd(page, count, width):
    """Gives the page's own script a figure whose marks all stand at exposure 0, close together."""
    level = Level(0, "", job_done=True)
    costs = [Spread.of([300 * 1.3**place]) for place in range(count)]
    marks = [
        Mark(f"Machine <{n}> (restored, emulated)", "A kernel", cost, "", (level,)) for n, cost in enumerate(costs)
    ]
    figure = tradeoff_figure(marks, Axis("Start", " ms"), Scale("Calls", 20, False), LogScale.around(marks))
    page.evaluate("json => { document.getElementById('figure').textContent = json }", figure.to_json())
    page.evaluate("document.getElementById('chart').ariaBusy = 'true'")
    page.set_viewport_size({"width": width, "height": 740})


def answer_one_question(page):
    page.goto("/providers/choose/")
    expect(page.locator("#ruled-out")).to_contain_text("Hostile code should not share")
    page.get_by_label("An agent's, on input that I trust").check()


def assert_the_advice_followed(page):
    expect(page.locator("#ruled-out")).to_contain_text("needs at least an ordinary container")
    assert "isolation=careless" in page.url


def test_the_chart_draws_each_provider_legibly_and_changes_its_axis(open_page):
    # The instructor's chart holds none of the runs that other tests make as the student.
    page = open_page("instructor", viewport={"width": PHONE_PX, "height": 740})
    for task in ("host-surface", "overhead"):
        steps.launch(page, task, ["none", "docker", "wasm"])
        steps.until_finished(page)

    page.goto("/tradeoff/")
    page.get_by_text("Other axes and layers").click()
    for cost in ("Start time", "Syscall slow-down"):
        page.locator("#view").get_by_text(cost).click()
        expect(page.locator("#chart .xtitle")).to_contain_text(cost)
        assert_legible(page, 3)
    assert "cost=syscall" in page.url
    page.locator("#view").get_by_label("Your runs").check()
    page.wait_for_url(re.compile("layer=own"))
    page.locator("#view").get_by_label("Your runs").uncheck()
    expect(page.locator(".key .own")).to_have_count(0)
    assert_legible(page, 3)
    page.locator("#chart .scatterlayer .trace").last.locator(".point").click(force=True)
    expect(page.locator(".calls details[open]")).to_contain_text("openat")

    for width in (1280, PHONE_PX):
        draw_a_crowd(page, 12, width)
        assert_legible(page, 12)
    expect(page.locator("#numbered li").first).to_have_text("Machine <0> (restored, emulated): 300 ms")

    for path in ("/tradeoff/", "/providers/", "/providers/choose/", "/postures/"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_PX, path

    answer_one_question(page)
    assert_the_advice_followed(page)


def test_the_chooser_works_without_scripts(open_page):
    page = open_page(java_script_enabled=False)
    answer_one_question(page)
    page.get_by_role("button", name="Show the recommendation").click()
    assert_the_advice_followed(page)
