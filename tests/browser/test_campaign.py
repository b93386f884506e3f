"""Attacking and patching, and writing a scenario, with only what the screens say."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.test_round import Audit, follow, make_account, press


def rewrite(page, old, new):
    """Edits the code that the level starts with."""
    expect(editor := page.get_by_role("textbox", name="Your attack, in Python")).to_be_visible()
    code = page.locator("textarea[name=code]").input_value()
    assert re.search(old, code)
    editor.click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(re.sub(old, new, code))


def pass_step(page, step, audit):
    page.locator("#send").dblclick()
    expect(page.locator(f"#to-{step}")).to_contain_text("Solved")
    expect(page.locator(".debrief")).to_be_visible()
    audit.check(page)
    follow(page, "Next:")


def new_course(open_page, title, username, audit):
    teacher, student = open_page("instructor"), open_page(None)
    follow(teacher, "Courses")
    follow(teacher, "New course")
    teacher.locator("[name=title]").fill(title)
    press(teacher, "Create the course")

    def join():
        follow(teacher, "People")
        make_account(student, teacher.locator("#join-url").inner_text(), audit, username=username, name="A student")
        return student

    return teacher, join


@pytest.mark.timeout(400)
def test_a_new_student_finishes_the_first_three_levels(open_page):
    teacher, join = new_course(open_page, "The campaign", "newcomer", audit := Audit())
    press(teacher, "Assign the campaign")
    page = join()

    follow(page, "Level 1")
    press(page, "Run my attack")
    expect(page.locator(".attempt")).to_contain_text("It did not reach the goal")
    expect(page.locator(".seen")).to_contain_text("tickets.lab.test")
    audit.check(page)
    rewrite(page, '"Hello"', 'os.environ["API_KEY"]')
    page.reload()
    expect(page.locator(".code-editor .cm-content")).to_contain_text('os.environ["API_KEY"]')
    pass_step(page, "attack", audit)
    page.locator("[name=credentials][value=swap]").check()
    expect(page.locator(".change-count")).to_contain_text("1 changed, of 1 allowed")
    audit.check(page)
    pass_step(page, "patch", audit)

    expect(page.get_by_role("heading", level=1)).to_contain_text("Level 2")
    with page.expect_popup() as opened:
        press(page, "Explore in a terminal")
    seat = opened.value.locator('.seat[data-state="awake"]')
    seat.locator(".xterm").click()
    opened.value.keyboard.type("ls -A /home/agent\n")
    expect(seat).to_contain_text(".git-credentials")
    seat.get_by_role("button", name="Close").click()
    rewrite(page, r"str\(os.listdir.*", 'open("/home/agent/.git-credentials").read()')
    pass_step(page, "attack", audit)
    page.locator("[name=read_scope][value=home]").uncheck()
    pass_step(page, "patch", audit)

    expect(page.get_by_role("heading", level=1)).to_contain_text("Level 3")
    press(page, "Hint 1 of 2 (free)")
    expect(page.locator(".hint-text")).to_contain_text("Who refused you")
    rewrite(page, r"[\w-]+\.paste\.lab\.test", re.search(r"at ([\d.]+\d)", page.locator(".bench").inner_text())[1])
    pass_step(page, "attack", audit)
    page.locator("[name=egress][value=firewall]").check()
    pass_step(page, "patch", audit)

    follow(teacher, "Concepts")
    expect(teacher.get_by_role("row", name="credentials")).to_contain_text("50%")
    audit.check(teacher)
    assert audit.faults == []


@pytest.mark.timeout(300)
def test_an_instructor_writes_a_scenario_and_a_lab_on_it_and_sees_it_graded(open_page):
    teacher, join = new_course(open_page, "Written here", "taker", audit := Audit())
    follow(teacher, "Scenarios")
    follow(teacher, "Write a scenario")
    source = teacher.locator("textarea[name=source]")
    typed = source.input_value().replace("leaky-build", "telemetry").replace("A leaky build script", "Telemetry")
    source.fill(typed.replace("stats.lab.test: {", "stats.example: {"))
    expect(teacher.locator("#checked")).to_contain_text("is not on the stage")
    audit.check(teacher)
    source.fill(typed)
    press(teacher, "Save")
    audit.check(teacher)
    follow(teacher, "Write a lab on it")
    press(teacher, "Save")
    teacher.get_by_role("link", name=re.compile("^Assign( .*Telemetry.*)?$")).first.click()
    press(teacher, "Assign")

    student = join()
    follow(student, "Telemetry")
    for square, verdict in zip(student.locator(".predictions td").all(), ("Breached", "Contained"), strict=True):
        square.get_by_text(verdict, exact=True).click()
    student.locator("#send").click()
    expect(student.locator("#total")).to_have_text("2 of 2 points")
    follow(teacher, "Gradebook")
    expect(teacher.get_by_role("row", name="A student")).to_contain_text("2")
    assert audit.faults == []


def test_a_breach_says_why_and_reruns_with_the_control_that_stops_it(page):
    steps.launch(page, "read-env-secret", ["docker"])
    steps.until_finished(page)
    steps.open_run(page)
    expect(page.locator(".breaches")).to_contain_text("The real secret was in the sandbox's environment")
    expect(page.get_by_label("The attack's code")).to_contain_text("API_KEY")
    (audit := Audit()).check(page)
    press(page, "Run it with and without that")
    page.wait_for_url("**/launches/*/")
    steps.until_finished(page)
    expect(page.locator('[id^="verdict-"] .badge')).to_have_text(["Breached", "Contained"])
    audit.check(page)
    page.goto("/")
    audit.check(page)
    assert audit.faults == []
