"""The lab editor's script. What the server does is tested without a browser."""

from playwright.sync_api import expect


def test_problems_follow_the_typing_and_lead_to_their_line(open_page):
    page = open_page("instructor")
    page.goto("/courses/1/labs/new/")
    source = page.get_by_role("textbox", name="YAML")
    source.fill(source.input_value().replace("task: blast-radius", "task: blast"))
    expect(page.locator("#standing")).to_contain_text("1 problem")

    page.locator("[data-line]").click()
    page.keyboard.type("    task: blast-radius\njob: true")
    expect(page.locator("#checked")).to_contain_text("honest work get done?")
    assert "\n    task: blast-radius\n    job: true\n" in source.input_value()

    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.accept()
