"""One course, through the site's own pages from its roster to its five exports."""

import html
import re
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from tests.labapp.coursework.exports.receivers import Receiver, assert_exports_equal_gradebook

LOGINS = ("prompt", "late", "misread", "unmarked", "idle", "leaver")
CANVAS_IDS = {str(3000 + number): login for number, login in enumerate(LOGINS)}
ROSTER = "Student,ID,SIS User ID,SIS Login ID,Section,Kernels (4821)\n    Points Possible,,,,,100.00\n" + "".join(
    f'"{login}, Student",{number},00{number},{login},A,\n' for number, login in CANVAS_IDS.items()
)
LAB = """
name: kernels
title: Kernels
minutes: 5
steps:
  - id: pick
    kind: choose
    title: Pick one
    points: 4
    questions: [{ask: "Which has its own kernel?", options: [{text: A container, right: true}, A virtual machine]}]
  - {id: why, kind: explain, title: Why, text: Say why., points: 6}
"""
# The key was wrong, and the written answer is worth less.
CORRECTED = LAB.replace(
    "{text: A container, right: true}, A virtual machine", "A container, {text: A virtual machine, right: true}"
).replace("points: 6", "points: 3")


def submit(browser, page, marker, **typed):
    """Sends the page's form that holds `marker`, with its hidden fields and menus, and expects it to be accepted."""
    form = next(form for form in re.findall(r"<form.*?</form>", page.text, re.DOTALL) if marker in form)
    fields = dict(re.findall(r'<select name="([^"]*)".*?<option value="([^"]*)" selected', form, re.DOTALL))
    for tag in re.findall(r'<input[^>]*type="hidden"[^>]*>', form):
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', html.unescape(tag)))
        fields[attributes["name"]] = attributes.get("value", "")
    action = re.match(r'<form[^>]* action="([^"]*)"', form)
    answer = browser.post(html.unescape(action[1]) if action else page.wsgi_request.get_full_path(), fields | typed)
    assert answer.status_code == 302, answer.text
    return answer


def import_roster(teacher, course):
    submit(teacher, teacher.post(reverse("course-roster", args=[course.pk]), {"pasted": ROSTER}), "fingerprint")


def claim_seats(teacher, course):
    sheet = teacher.post(reverse("course-links", args=[course.pk]), follow=True).text
    browsers = {}
    for login in LOGINS:
        link = re.search(rf"Student {login}\b.*?(/link/[\w-]+/)", sheet, re.DOTALL)[1]
        browser = browsers[login] = Client()
        password = dict.fromkeys(["password1", "password2"], "a long and unusual password")
        submit(browser, browser.get(link), 'name="username"', username=login, name=f"Student {login}", **password)
    return browsers


def pick(browser, assignment, option):
    page = browser.get(reverse("lab-step", args=[assignment.pk, "pick"]))
    [value] = [value for value, label in page.context["form"].fields["chosen"].choices if option in str(label)]
    submit(browser, page, 'id="answer"', chosen=value)


def write(browser, assignment, text):
    submit(browser, browser.get(reverse("lab-step", args=[assignment.pk, "why"])), 'id="answer"', text=text)


def mark_all(teacher, assignment):
    """Each answer says what it deserves."""
    while 'id="mark"' in (page := teacher.get(reverse("marking", args=[assignment.pk]), follow=True)).text:
        submit(teacher, page, 'id="mark"', points=re.search(r'class="written">Worth ([\d.]+)', page.text)[1])


def test_after_a_term_each_export_equals_the_gradebook(client, instructor, course, heartbeat, settings, monkeypatch):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    teacher, today = client, timezone.now()
    teacher.force_login(instructor)
    import_roster(teacher, course)
    students = claim_seats(teacher, course)
    submit(teacher, teacher.get(reverse("new-lab", args=[course.pk])), 'name="source"', source=LAB)
    terms = {"title": "Kernels", "due_at": f"{today + timedelta(hours=1):%Y-%m-%dT%H:%M}", "late_percent": 25}
    submit(teacher, teacher.get(reverse("assign", args=[course.pk, "kernels"])), 'name="due_at"', **terms)
    assignment = course.assignments.get()

    for login, option, worth in [("prompt", "virtual", 6), ("misread", "container", 3), ("leaver", "virtual", 6)]:
        pick(students[login], assignment, option)
        write(students[login], assignment, f"Worth {worth} points.")
    write(students["prompt"], assignment, "Worth 1 point, as a postscript.")
    monkeypatch.setattr(timezone, "now", lambda now=timezone.now: now() + timedelta(hours=2))
    pick(students["late"], assignment, "virtual")
    write(students["late"], assignment, "Worth 4 points.")
    mark_all(teacher, assignment)
    write(students["unmarked"], assignment, "Worth 6 points, once it is read.")

    submit(teacher, teacher.get(reverse("lab-edit", args=[course.pk, "kernels"])), 'name="source"', source=CORRECTED)
    submit(teacher, teacher.get(reverse("regrade", args=[assignment.pk])), 'name="previewed"')
    leaver = [course.pk, course.students.get(login="leaver").pk]
    submit(teacher, teacher.get(reverse("person", args=leaver)), reverse("drop-person", args=leaver))
    import_roster(teacher, course)

    receivers = [
        Receiver("csv"),
        Receiver("canvas", {"Kernels": 100}, CANVAS_IDS),
        Receiver("moodle"),
        Receiver("blackboard", {"Kernels": 20}),
        Receiver("brightspace", {"Kernels": 50}),
    ]
    typed = {
        f"blackboard-{assignment.pk}": "Kernels [Total Pts: 20 Score] |66",
        f"brightspace-{assignment.pk}-max": 50,
    }
    shares = assert_exports_equal_gradebook(teacher, course, receivers, typed)
    points = {login: share * 7 for (login, _), share in shares.items()}
    assert points == pytest.approx({"prompt": 4 + 3, "late": (4 + 2) * 0.75, "misread": 0 + 1.5})
