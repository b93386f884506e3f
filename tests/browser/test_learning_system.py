"""A course from inside a learning system on another site, with an exam and the API's two scripts."""

import os
import re
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import requests
from playwright.sync_api import expect
from werkzeug import Response

from tests.browser.steps import sign_in
from tests.live import CHECKOUT, wait_for
from tests.lti_platform import INSTRUCTOR, Platform

SCENARIO = "name: greeting\ntitle: Greeting\nsteps: [{title: Greet, python: print('hello')}]\n"
LAB = """
name: pushed
title: A pushed lab
minutes: 5
steps:
  - {id: greet, kind: run, title: Greet, points: 4, task: greeting, runs: [{provider: gvisor, posture: open}]}
  - id: pick
    kind: choose
    title: Pick
    points: 6
    questions: [{ask: "Which?", options: [{text: This, right: true}, That]}]
"""


def open_from_frame(page, platform, address):
    """Returns the window that the frame's button opens."""
    page.goto(platform.frame_url(address))
    with page.context.expect_page() as opened:
        page.frame_locator("iframe").get_by_role("link").click()
    return opened.value


def script(name, school, *arguments):
    environment = os.environ | {"LAB_URL": school.site.url, "LAB_TOKEN": school.token}
    command = [sys.executable, CHECKOUT / "examples" / name, str(school.course), *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def call(school, method, path, body=None, token=None):
    headers = {"Authorization": f"Bearer {token or school.token}"}
    return requests.request(method, f"{school.site.url}/api/v1{path}", json=body, headers=headers, timeout=30)


def new_token(page):
    page.goto("/accounts/tokens/")
    page.get_by_label("What is it for?").fill("tests")
    page.get_by_role("button", name="Make a token").click()
    return page.locator("#secret").inner_text()


@pytest.fixture
def school(site, new_context, tmp_path):
    """A platform is registered, and its instructor has made a course, pushed a lab to it and picked that."""
    contexts = []

    def new_page():
        contexts.append(new_context(base_url=site.url))
        return contexts[-1].new_page()

    with Platform("localhost") as platform:
        school = SimpleNamespace(site=site, platform=platform, new_page=new_page, folder=tmp_path)
        register(school)
        pick_a_lab(school)
        yield school
    for context in contexts:
        context.close()


def register(school):
    page, platform = school.new_page(), school.platform
    sign_in(page, "instructor", school.site.passwords["instructor"])
    page.goto("/administration/")
    page.get_by_role("link", name="Set up a learning system").click()
    page.get_by_role("button", name="Make a registration URL").click()
    window = open_from_frame(page, platform, f"{page.locator('#address').inner_text()}?{platform.registration_query}")
    expect(window.get_by_role("heading", name=f"{platform.url} asks")).to_be_visible()
    assert set(platform.asked) <= {"/frame", "/favicon.ico"}
    window.get_by_role("button", name="Confirm").click()
    expect(page.locator("#heard")).to_have_text("org.imsglobal.lti.close")


def pick_a_lab(school):
    page, platform = school.new_page(), school.platform
    window = open_from_frame(page, platform, platform.login_url(platform.enrol("t1", INSTRUCTOR), picking=True))
    window.get_by_role("button", name="I am new here").click()
    window.get_by_role("button", name="Make the course").click()
    expect(window.get_by_role("heading", name="Pick a lab")).to_be_visible()
    school.token = new_token(page.context.new_page())
    school.course = call(school, "get", "/courses").json()["items"][0]["id"]
    for kind, source in (("scenarios", SCENARIO), ("labs", LAB)):
        (school.folder / kind).mkdir()
        (school.folder / kind / "one.yaml").write_text(source)
    assert script("push_labs.py", school, school.folder).returncode == 0
    window.reload()
    window.get_by_label("A pushed lab").check()
    window.get_by_role("button", name="Use this lab").click()
    expect(page.frame_locator("iframe").get_by_text("Added A pushed lab")).to_be_visible()
    school.teacher, school.link = window, {"custom": platform.items[0]["custom"]}
    school.assignment = f"/assignments/{school.link['custom']['assignment']}"


def enter(school, subject, page=None):
    page = page or school.new_page()
    page.goto(school.platform.login_url(school.platform.enrol(subject, name=f"Student {subject}"), **school.link))
    page.wait_for_url(f"**{school.assignment}/")
    return page


def pick(page, school, option):
    page.goto(f"{school.assignment}/steps/pick/")
    page.get_by_label(option).check()


def until_grade(school, subject, grade):
    wait_for(lambda: school.platform.grade_of(subject) == grade, f"the grade {grade}", 120)


def test_a_new_students_score_and_then_its_override_arrive_and_both_scripts_run(school):
    student = enter(school, "s1")
    student.get_by_role("button", name="Start the runs").click()
    until_grade(school, "s1", (4, 10))

    teacher = school.teacher
    teacher.goto(f"{school.assignment}/grades/")
    teacher.get_by_role("link", name="Student s1").click()
    step = teacher.locator("#step-greet")
    step.get_by_text("Override the points").click()
    step.get_by_label("Points").fill("2.5")
    step.get_by_label("Reason").fill("Helped")
    step.get_by_role("button", name="Override").click()
    until_grade(school, "s1", (2.5, 10))

    school.platform.enrol("s2", name="Student s2")
    teacher.get_by_role("link", name="Learning system").click()
    teacher.get_by_role("button", name="Sync the roster").click()
    teacher.get_by_role("button", name="Confirm the import").click()
    expect(teacher.get_by_text("Roster imported: 1 added.")).to_be_visible()

    assert re.fullmatch(r"gvisor, open, cold.*: median \d+ ms of 1\n", script("class_measurements.py", school).stdout)
    (school.folder / "labs/two.yaml").write_text(LAB.replace("minutes: 5", "minutes: soon"))
    refused = script("push_labs.py", school, school.folder)
    assert (refused.returncode, refused.stdout.count("saved as")) == (1, 2)
    assert re.search(r"two.yaml: minutes: .*\(line 4\)", refused.stderr)


@pytest.mark.parametrize("ended_by", ["its close", pytest.param("its clock", marks=pytest.mark.slow)])
def test_an_exam_ends_on_time_with_the_browser_closed_and_one_left_open_sends_what_is_typed(school, ended_by):
    gone, present = enter(school, "s1"), enter(school, "s2")
    token, closes_at = new_token(gone), datetime.now(UTC) + timedelta(seconds=20 if ended_by == "its close" else 80)
    assert call(school, "patch", school.assignment, {"exam_minutes": 1, "closes_at": closes_at.isoformat()}).ok
    started_at = datetime.now(UTC)
    for page in (gone, present):
        page.goto(f"{school.assignment}/")
        page.get_by_role("button", name="Start the exam").click()
        expect(page.get_by_role("timer")).to_contain_text("left")
        pick(page, school, "This")
    gone.get_by_role("button", name="Send this answer").click()
    expect(gone.get_by_text("Received")).to_be_visible()
    gone.get_by_role("link", name="Launch", exact=True).click()
    expect(gone.get_by_role("heading", name="This is shut during your exam")).to_be_visible()
    gone.context.close()

    wait_for(lambda: call(school, "get", "/me", token=token).ok, "the exam to end", 90)
    ended_at = datetime.now(UTC)
    assert ended_at >= min(closes_at, started_at + timedelta(minutes=1))
    assert ended_by == "its close" or (ended_at < closes_at and school.platform.scores == [])
    expect(present.get_by_text("Your exam has ended").first).to_be_visible()
    for subject in ("s1", "s2"):
        until_grade(school, subject, (6, 10))


@pytest.mark.slow
def test_no_grade_is_lost_when_the_worker_and_the_platform_die_as_it_goes_back(school):
    platform, arrived, released = school.platform, threading.Event(), threading.Event()
    platform.before_score = lambda score: (arrived.set(), released.wait(60), Response(status=500))[-1]
    for subject in ("s1", "s2", "s3"):
        pick(page := enter(school, subject), school, "This")
        page.get_by_role("button", name="Hand in").click()
        if subject == "s1":
            assert arrived.wait(60)
            os.kill(school.site.pid_of("labapp.worker"), signal.SIGKILL)
            released.set()
    platform.__exit__()
    seat = call(school, "get", f"{school.assignment}/grades").json()["items"][0]["seat"]
    assert call(school, "put", f"{school.assignment}/grades/{seat}/pick", {"points": 5, "reason": "Meanwhile"}).ok
    page = f"/courses/{school.course}/lti/"
    wait_for(lambda: "did not answer" in school.teacher.request.get(page).text(), "a failure to be shown")
    assert platform.scores == []
    platform.before_score = lambda score: None
    platform.__enter__()
    for subject, points in (("s1", 5), ("s2", 6), ("s3", 6)):
        until_grade(school, subject, (points, 10))
    assert len(platform.scores) == 3


def test_the_apis_page_is_served_from_the_labs_own_files(page):
    page.goto("/api/v1/docs")
    page.get_by_text("List Runs").click()
    expect(page.get_by_text("and for staff their students' too")).to_be_visible()
