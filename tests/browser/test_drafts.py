"""What was typed outlives a reload, and never shows to the browser's next user."""

from playwright.sync_api import expect

from tests.browser import steps

CODE = "print('my own words')\n"


def type_code(page):
    page.locator("[name=task][value=custom]").check()
    page.locator("#code").fill(CODE)


def test_the_launch_form_survives_a_reload_and_its_code_a_visit_elsewhere(page):
    type_code(page)
    page.locator("[name=posture][value=offensive]").check()
    tally = page.locator("#tally").text_content()
    page.reload()
    expect(page.locator("#code")).to_have_value(CODE)
    expect(page.locator("#task-panel")).to_contain_text("Custom code")
    expect(page.locator("[name=posture][value=offensive]")).to_be_checked()
    expect(page.locator("#tally")).to_have_text(tally)

    page.get_by_role("link", name="Design your own").click()
    page.goto("/?task=custom&posture=open")
    expect(page.locator("#code")).to_have_value(CODE)
    expect(page.locator("[name=posture]:checked")).to_have_count(1)
    page.get_by_role("button", name="Discard").click()
    expect(page.locator("#code")).not_to_have_value(CODE)


def test_the_designer_keeps_unsaved_changes_until_they_are_saved(page):
    page.goto("/postures/")
    page.get_by_role("textbox", name="Denied patterns").fill("my own pattern")
    page.get_by_text("Import a posture, or your own container").click()
    page.get_by_label("Or its text").fill("allowed_ranges: 203.0.113.8/29")
    page.reload()
    expect(page.get_by_role("textbox", name="Denied patterns")).to_have_value("my own pattern")
    expect(page.locator("#changes")).to_contain_text("my own pattern")

    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Imported into the form")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("a draft")
    page.goto("/postures/")
    expect(page.locator("#draft-notice")).to_be_visible()
    expect(page.get_by_label("203.0.113.8/29")).to_be_checked()

    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Saved a draft.")).to_be_visible()
    expect(page.get_by_label("203.0.113.8/29")).to_be_checked()
    page.goto("/postures/")
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    expect(page.locator("#draft-notice")).to_be_hidden()


def test_a_draft_ends_with_its_sign_in(page, site):
    type_code(page)
    assert "my own words" in page.evaluate("JSON.stringify(sessionStorage)")
    page.get_by_role("link", name="History").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/accounts/login/")
    assert "my own words" not in page.evaluate("JSON.stringify(sessionStorage)")

    page.evaluate("history.go(-2)")
    page.wait_for_url("**/accounts/login/?next=/")
    steps.sign_in(page, "student", site.passwords["student"])
    expect(page.locator("#code")).not_to_have_value(CODE)
