"""Every form with something to type in is tried from two tabs here, or is listed as one that overwrites nothing."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve

from labapp.accounts.models import User
from labapp.coursework.models import Assignment, Attempt, Extension
from labapp.postures.models import SavedPosture
from sandboxes.policy.presets import PRESETS
from tests.labapp.submissions.browsing import browser_of, form_with, forms_of
from tests.labapp.test_every_route import LAB, RULES, SCENARIO, WRITE, address_of, things, visitors  # noqa: F401

# ruff: noqa: F811

# By route: a field, what one tab saves in it, what a stale one then sends, and the form's other fields.
EDITS = {
    "person": ("section", "Newer", "Mine", {}),
    "course-settings": ("title", "Newer", "Mine", {}),
    "course-quotas": ("student_sandboxes", "7", "9", {}),
    "assignment-settings": ("title", "Newer", "Mine", {}),
    "extensions": ("extra_attempts", "2", "4", {"seats": "{seat}"}),
    "marking": ("points", "1", "0.5", {}),
    "work": ("reason", "Newer", "Mine", {"points": "1", "action": "override"}),
    "posture": ("name", "Newer", "Mine", {}),
    "lab-edit": ("source", f"{LAB}\n# Newer", f"{LAB}\n# Mine", {}),
    "scenario-edit": ("source", f"{SCENARIO}\n# Newer", f"{SCENARIO}\n# Mine", {}),
}
# Each shares its page or template with one above, or has a test of its own below.
ALSO_GUARDED = {"account", "platform", "new-platform", "postures", "new-lab", "new-scenario"}
OVERWRITE_NOTHING = {
    "make something": "new-launch terminals new-course add-person assign copy-course lab-upload lab-step course-links",
    "upload something new": "scenario-upload",
    "make a way in": "tokens",
    "only read": "find-student course-export join-code",
    "ask for a password or a link": "account_login account_change_password forgotten-password account-link",
    "are confirmed by typing a name": "delete-assignment delete-course erase-account erase-seat administration",
    "apply only the preview that was shown": "course-roster regrade",
}


@pytest.fixture
def open_page(visitors, things, settings):
    settings.LAB_HAS_MAIL = True
    Assignment.objects.update(attempts=1, source=LAB.replace("title: Say", "title: Say, points: 2"))
    visitors["owner"].set_password("a long password")
    visitors["owner"].save()
    browsers = {role: browser_of(visitors[role]) for role in ("instructor", "owner", "stranger")}

    def open_page(name, role=None):
        role = role or next(role for role in browsers if role in RULES[name][0])
        query = f"?answer={Attempt.objects.get().pk}" if name == "marking" else ""
        return browsers[role].get(address_of(name, things) + query)

    return open_page


def test_every_form_with_fields_is_guarded_or_overwrites_nothing(open_page):
    guarded, unguarded = set(), set()
    for name, (allowed, _) in RULES.items():
        for role in allowed & {"instructor", "owner", "stranger"}:
            page = open_page(name, role)
            for form in forms_of(page) if "html" in page.get("Content-Type", "") else []:
                route = resolve(form.action.partition("?")[0]).url_name
                if form.editable and (route, form.editable) != ("work", {"text"}):  # A comment is only added.
                    (guarded if "form-version" in form.fields else unguarded).add(route)
    assert unguarded - set(" ".join(OVERWRITE_NOTHING.values()).split()) == set()
    assert guarded == EDITS.keys() | ALSO_GUARDED


@pytest.mark.parametrize("route", EDITS)
def test_a_stale_form_saves_nothing_tells_why_and_keeps_what_was_typed(open_page, things, route):
    name, newer, mine, others = EDITS[route]
    others = {key: value.format(**things) for key, value in others.items()}
    tab, other_tab = open_page(route), open_page(route)
    assert form_with(other_tab, name).send(tab.client, **others, **{name: newer}).status_code == 302
    with CaptureQueriesContext(connection) as queries:
        refused = form_with(tab, name).send(tab.client, **others, **{name: mine})
    assert refused.status_code == 409
    assert [query for query in queries if WRITE.match(query["sql"]) and "submissions_" not in query["sql"]] == []
    notice = refused.text.partition("notice warn stale")[2].partition("</div>")[0]
    assert ("3 extra attempts" if route == "extensions" else newer.splitlines()[-1]) in notice
    kept = form_with(refused, name)
    assert kept.fields[name] == [mine.replace("\n", "\r\n")]
    assert kept.send(tab.client, **others).status_code == 302


def test_a_role_that_was_taken_away_does_not_come_back(open_page, student):
    student.enrolments.update(role="assistant")
    tab = open_page("person")
    student.enrolments.update(role="student")
    refused = form_with(tab, "role").send(tab.client, section="B")
    assert "<b>Role</b> is now “Student”" in refused.text
    form_with(refused, "role").send(tab.client)
    assert student.enrolments.values_list("role", "section").get() == ("student", "B")


def test_a_deadline_does_not_move_back(open_page):
    Assignment.objects.update(due_at="2150-01-01T12:00Z", late_percent=5, is_late_daily=True)
    tab = open_page("assignment-settings")
    Assignment.objects.update(due_at="2150-02-01T12:00Z", is_late_daily=False)
    refused = form_with(tab, "title").send(tab.client, title="Mine")
    assert "<b>Due</b> is now “2150-02-01 12:00”" in refused.text
    form_with(refused, "title").send(tab.client)
    assert Assignment.objects.values_list("due_at__month", "is_late_daily").get(title="Mine") == (2, False)


def test_a_postures_untouched_controls_take_the_newer_values_even_after_a_refusal(open_page):
    tab = open_page("posture")
    SavedPosture.objects.update(values=PRESETS["defensive"].model_dump(mode="json"))
    newer = SavedPosture.objects.get().posture
    page = form_with(tab, "name").send(tab.client, action="import", yaml="no: such key")
    refused = form_with(page, "name").send(tab.client, name="Mine", yaml="")
    assert (page.status_code, refused.status_code) == (400, 409)
    form_with(refused, "name").send(tab.client)
    assert (SavedPosture.objects.get().name, SavedPosture.objects.get().posture) == ("Mine", newer)


def test_two_quotas_of_one_label_are_told_apart(open_page):
    tab = open_page("course-quotas")
    form_with(tab, "course_sandboxes").send(tab.client, course_sandboxes="7")
    assert "<b>Course sandboxes</b> is now “7”" in form_with(tab, "course_sandboxes").send(tab.client).text


def test_a_form_that_agrees_with_the_newer_save_is_saved(open_page):
    tab = open_page("course-settings")
    assert [form_with(tab, "title").send(tab.client, title="Same").status_code for _ in range(2)] == [302, 302]


def test_a_stale_page_withdraws_no_newer_extension(open_page):
    tab = open_page("extensions")
    Extension.objects.update(extra_attempts=5)
    for page, left in ((tab, 1), (open_page("extensions"), 0)):
        next(form for form in forms_of(page) if form.action.endswith("withdraw")).send(tab.client)
        assert Extension.objects.count() == left


def test_an_address_that_was_confirmed_meanwhile_is_told_of(open_page, mailoutbox):
    tab = open_page("account", "owner")
    User.objects.update(proven_email="newer@example.org")
    typed = {"password": "a long password"}
    refused = form_with(tab, "email").send(tab.client, email="mine@example.org", **typed)
    assert (refused.status_code, "is now “newer@example.org”" in refused.text, mailoutbox) == (409, True, [])
    form_with(refused, "email").send(tab.client, **typed)
    assert mailoutbox[0].to == ["mine@example.org"]
