from playwright.sync_api import expect


def test_a_student_finds_the_demo_lab_gets_feedback_live_and_keeps_a_draft(page):
    page.get_by_role("link", name="Demo course").first.click()
    page.get_by_role("link", name="Inside or outside").first.click()

    page.get_by_role("button", name="Start the runs").dblclick()

    expect(page.locator("#to-try")).to_contain_text("Solved")
    expect(page.locator(".tile.finished")).to_have_count(2)
    expect(page.locator(".debrief")).to_be_visible()
    expect(page.locator(".attempt h3")).to_have_text(["Attempt 1"])

    page.locator("#to-find").click()
    page.get_by_label("Which canary").fill("half an ans")
    page.locator(".tile").first.click()
    page.get_by_role("link", name="Back to the lab").click()
    expect(page.get_by_label("Which canary")).to_have_value("half an ans")
