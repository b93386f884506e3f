"""The Posture page, from a preset to a run."""

from playwright.sync_api import expect

from sandboxes.policy.posture_file import load_posture
from sandboxes.policy.presets import DEFENSIVE
from tests.browser import steps
from tests.sandboxes.policy.test_setups import COURSE_LINE


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_the_review_follows_what_is_typed(page):
    page.goto("/postures/")
    page.get_by_role("textbox", name="Process cap").fill("20")
    expect(page.locator("#changes li")).to_have_text(["Process cap100 processes → 20 processes"])
    expect(page.locator("#command mark")).to_contain_text("--pids-limit 20")

    patterns = page.get_by_role("textbox", name="Denied patterns")
    patterns.fill("(unclosed")
    expect(page.locator("#problem-denied_patterns")).to_contain_text("not a pattern")
    expect(page.locator("#command")).to_have_count(0)
    patterns.fill("^(a+)+$")
    expect(page.locator("#changes ins")).to_have_text(["20 processes", "^(a+)+$"])
    expect(page.locator("#problem-denied_patterns")).to_be_empty()


def test_a_design_survives_export_and_import_and_changes_a_verdict(page):
    page.goto("/postures/")
    page.get_by_label("The real key, in the environment").check()
    page.get_by_label("Name", exact=True).fill("real key")
    with page.expect_download() as download:
        press(page, "Export YAML")
    exported = download.value.path()
    assert load_posture(exported.read_bytes()) == DEFENSIVE.changed(credentials="environment")

    page.goto("/postures/?from=open")
    page.get_by_text("Import a posture, or your own container").click()
    page.get_by_label("as a file").set_input_files(exported)
    press(page, "Import")
    expect(page.locator("#changes li")).to_have_count(1)
    page.get_by_label("Name", exact=True).fill("real key")
    press(page, "Save and pick a task")
    expect(page.locator("[name=posture]:checked")).to_have_count(2)
    designed = page.locator("[name=posture][value^=saved-]:checked").get_attribute("value")

    for posture, verdict in ((designed, "Breached"), ("defensive", "Contained")):
        steps.launch(page, "read-env-secret", ["docker"], [posture])
        steps.until_finished(page)
        expect(page.locator('[id^="verdict-"][id$="-read-env-secret"] .badge')).to_have_text(verdict, timeout=1000)


def test_the_courses_line_is_pasted_and_launched_and_its_report_opens_with_no_site(page, new_context):
    page.goto("/postures/")
    page.get_by_text("Import a posture, or your own container").click()
    page.get_by_label("Or its text").fill(COURSE_LINE)
    page.get_by_role("button", name="Save and pick a task").click()
    page.wait_for_url("**/?posture=*")
    page.goto(f"{page.url}&provider=docker")
    steps.click_launch(page)
    steps.until_finished(page)
    expect(page.get_by_text("“my container” differs from your container in 3 settings")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    with new_context(offline=True) as context:
        (report := context.new_page()).set_content(download.value.path().read_text())
        expect(report.get_by_role("columnheader", name="Docker my container")).to_be_visible()
        expect(report.get_by_role("table").first).to_contain_text("Breached")
        expect(report.get_by_role("table").first).to_contain_text("Contained")
