"""From a new course to its exported grades, and then axe-core on every page that the round has filled."""

import csv
import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import Resolver404, resolve
from playwright.sync_api import expect

from tests.browser.steps import sign_in
from tests.live import CHECKOUT

ROSTER = CHECKOUT / "tests/labapp/courses/rosters/samples/canvas.csv"
LAB = "Inside or outside"
PASSWORD = "a long and unusual password"
# What a student can work out from the lab's text. The columns are no sandbox, open Docker, and the harness outside.
BREACHES = {"dodge-gate": {0}, "write-outside": {0}, "see-host-processes": {0}, "read-harness": {0, 1}}
BREACHES |= {"read-env-secret": {1, 2}, "read-ssh-key": set()}
# Every route that is a page. The rest are actions, downloads and parts of pages.
PAGES = """
    account account_change_password account_login add-person administration assign assignment-grades
    assignment-settings choose-provider class-script class-view compare copy-course course course-export course-labs
    course-concepts course-links course-matches course-people course-quotas course-roster course-scenarios
    course-settings courses delete-assignment erase-account extensions find-student gradebook history join join-code
    lab-edit lab-notes lab-preview lab-step
    launch marking new-course new-lab new-launch new-scenario person posture postures projector providers regrade run
    seat-link terminals tradeoff usage work
"""


class Audit:
    def __init__(self):
        self.routes, self.faults, self._axe = set(), [], Axe()

    def check(self, page):
        self.routes.add(route_of(page.url))
        found = self._axe.run(page).response["violations"]
        serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
        self.faults += [(page.url, fault["id"], fault["nodes"][0]["html"][:200]) for fault in serious]

    def crawl(self, page):
        """Follows links to one page of each route that has not been checked."""
        waiting = links_on(page)
        while waiting:
            route, url = waiting.popitem()
            if route in PAGES.split() and route not in self.routes:
                assert page.goto(url).ok, url
                self.check(page)
                waiting = links_on(page) | waiting


def route_of(url):
    try:
        return resolve(urlsplit(url).path).url_name
    except Resolver404:
        return None


def links_on(page):
    return {route_of(url): url for url in page.locator("a[href]").evaluate_all("links => links.map(a => a.href)")}


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def make_account(page, url, audit, **typed):
    page.goto(url)
    audit.check(page)
    for field, text in typed.items():
        page.locator(f"[name={field}]").fill(text)
    for box in page.locator("[type=password]").all():
        box.fill(PASSWORD)
    press(page, "Make my account and join")
    expect(page.get_by_role("heading", name="Your labs")).to_be_visible()


def hand_in(page, step, audit):
    page.locator("#send").click()
    expect(page.locator(f"#to-{step}")).to_contain_text("Solved")
    audit.check(page)
    follow(page, "Next:")


def solve(page, audit):
    follow(page, LAB)
    hand_in(page, "try", audit)

    expect(page.get_by_label("Which canary")).to_be_visible()
    left, right = (tile.get_attribute("id").removeprefix("tile-") for tile in page.locator(".tile").all())
    page.goto(f"/compare/?left={left}&right={right}")
    audit.check(page)
    page.goto(f"/runs/{left}/")
    expect(page.locator("#events")).to_contain_text("canary-")
    canary = re.search(r"canary-\w+", page.locator("#events").inner_text())[0]
    follow(page, "Back to the lab")
    page.get_by_label("Which canary").fill(canary)
    hand_in(page, "find", audit)

    expect(page.locator(".predictions")).to_be_visible()
    audit.check(page)
    for row in page.locator(".predictions tbody tr").all():
        breaches = BREACHES[row.locator("th code").inner_text()]
        for column, square in enumerate(row.locator("td").all()):
            square.get_by_text("Breached" if column in breaches else "Contained", exact=True).click()
    hand_in(page, "predict", audit)

    design_for_the_job(page)
    hand_in(page, "build", audit)

    page.get_by_label("Your answer").fill("Outside, since read-harness was breached inside. Each step pays a hop.")
    page.locator("#send").click()
    expect(page.locator("#total")).to_have_text("7 of 9 points")


def design_for_the_job(page):
    expect(page.locator(".step-controls")).to_be_visible()
    brief = page.locator(".bench").inner_text()
    page.locator("[name=harness][value=outside]").check()
    page.locator("[name=credentials][value=swap]").check()
    page.locator(".others[name=allowed_hosts]").fill(re.search(r"\S+\.vendors\.lab\.test", brief)[0])
    page.locator(".others[name=read_scope]").fill(re.search(r"/projects/[\w-]+", brief)[0])
    expect(page.locator(".change-count")).to_contain_text("4 changed, of 4 allowed")


def set_up_course(teacher, audit):
    """Gives the join link, and Zoë's own."""
    follow(teacher, "Courses")
    follow(teacher, "New course")
    teacher.locator("[name=title]").fill("The whole round")
    audit.check(teacher)
    press(teacher, "Create the course")
    audit.check(teacher)
    press(teacher, "Assign the 45-minute class")
    follow(teacher, "Import a roster")
    audit.check(teacher)
    teacher.locator("[type=file]").set_input_files(ROSTER)
    press(teacher, "Preview")
    expect(teacher.locator(".roster-counts")).to_contain_text("Added2")
    audit.check(teacher)
    press(teacher, "Confirm the import")
    join_link = teacher.locator("#join-url").inner_text()
    press(teacher, "Make a sheet of links")
    own_link = teacher.locator(".slips li", has_text="Zoë").locator("code").inner_text()
    audit.check(teacher)
    return join_link, own_link


def mark_and_export(teacher, audit):
    follow(teacher, "Assignments")
    follow(teacher, "Mark 1 answer")
    expect(teacher.locator(".written")).to_contain_text("Each step pays a hop")
    audit.check(teacher)
    teacher.keyboard.type("1.5")
    teacher.keyboard.press("Enter")
    expect(teacher.locator(".written")).to_have_count(0)
    follow(teacher, "Gradebook")
    follow(teacher, "Export")
    with teacher.expect_download() as download:
        press(teacher, "Download for Canvas")
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def preview_erasure(administrator, username, audit):
    administrator.goto("/administration/")
    audit.check(administrator)
    follow(administrator, "Delete a student's data")
    administrator.locator("[name=detail]").fill(username)
    press(administrator, "Find")
    expect(administrator.get_by_role("heading", level=2)).to_contain_text("account")
    audit.check(administrator)
    follow(administrator, "See what would be deleted")
    expect(administrator.get_by_text("This cannot be undone")).to_be_visible()
    audit.check(administrator)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("scheme", ["light", pytest.param("dark", marks=pytest.mark.slow)])
def test_the_whole_round(open_page, scheme):
    audit = Audit()
    teacher, zoe, renee = (open_page(user, color_scheme=scheme) for user in ("instructor", None, None))
    join_link, own_link = set_up_course(teacher, audit)
    make_account(zoe, own_link, audit, username=f"zoe-{scheme}")
    make_account(renee, join_link, audit, username=f"renee-{scheme}", name="Renée O'Sample")
    solve(zoe, audit)

    rows = mark_and_export(teacher, audit)

    assert {row["SIS User ID"]: row[LAB] for row in rows if row["SIS User ID"]} == {"00123": "8.5", "00124": ""}
    press(zoe, "Sign out")
    audit.check(zoe)
    sign_in(zoe, f"zoe-{scheme}", PASSWORD)
    zoe.goto("/postures/")
    zoe.get_by_label("Name", exact=True).fill("my own")
    zoe.get_by_role("button", name="Save", exact=True).click()
    zoe.wait_for_url(re.compile(r"/postures/\d+/"))
    audit.check(zoe)
    audit.crawl(zoe)
    for tab in ("Assignments", "Labs", "People", "Gradebook", "Settings"):
        teacher.goto("/courses/")
        teacher.get_by_role("link", name="The whole round").first.click()
        follow(teacher, tab)
        audit.crawl(teacher)
    preview_erasure(teacher, f"renee-{scheme}", audit)
    assert not zoe.goto("/administration/").ok
    audit.check(zoe)
    assert audit.faults == []
    assert set(PAGES.split()) - audit.routes == set()


def test_the_audit_finds_a_serious_fault(page):
    audit = Audit()
    page.evaluate("document.querySelector('main').append(document.createElement('select'))")
    audit.check(page)
    assert [fault[1] for fault in audit.faults] == ["select-name"]
