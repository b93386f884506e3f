import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Course, SeatLink
from labapp.runs import launch_views
from labapp.runs.models import Launch
from labapp.submissions import repeats
from labapp.submissions.models import KEPT_FOR, Submission
from labapp.worker import tasks
from tests.labapp.submissions.browsing import browser_of, form_with, forms_of, with_cookies_of
from tests.labapp.test_every_route import LAB, RULES, WRITE, address_of, things, visitors  # noqa: F401

PASSWORD = "a long secret of Zoë's"
ACCOUNT = {"name": "Zoë", "username": "zoe", "password1": PASSWORD, "password2": PASSWORD}
committing = pytest.mark.django_db(transaction=True)


def refuse(*_, **__):
    raise OperationalError


@pytest.fixture
def launcher(student, heartbeat):
    """With no Redis."""
    client = browser_of(student)
    return client, form_with(client.get("/"), "task")


def test_every_route_answers_a_repeat_as_it_did_the_first_time(visitors, things, settings, monkeypatch):  # noqa: F811
    """Each route gets its own page's form, if it has one. Whatever it stores is then taken back."""
    settings.LAB_HAS_MAIL = True
    monkeypatch.setattr(repeats, "on_commit", lambda note: note())  # Nothing commits here.
    replayed = set()
    for name, (allowed, _) in RULES.items():
        role = next(role for role in ("instructor", "owner", "stranger") if role in allowed)
        with transaction.atomic():
            client, address = browser_of(visitors[role]), address_of(name, things)
            plain = forms_of(client.get(reverse("account_logout")))[0]
            page = client.get(address)
            forms = forms_of(page) if "html" in page.get("Content-Type", "") else []
            assert all("form-id" in form.fields for form in forms), name
            fields = next((form for form in forms if form.action == address), plain).fields
            fields |= {key: ["Zed"] for key in ("title", "name") if fields.get(key) == [""]}
            first = client.post(address, fields)
            with CaptureQueriesContext(connection) as queries:
                second = client.post(address, fields)
            assert (second.status_code, second.get("Location")) == (first.status_code, first.get("Location")), name
            if Submission.objects.exists():
                replayed.add(name)
                assert second.content == first.content, name
            written = [query["sql"] for query in queries if WRITE.match(query["sql"])]
            assert all("submissions_submission" in sql for sql in written), name
            transaction.set_rollback(True)
    assert replayed >= {"new-course", "add-person", "new-launch", "repeat-run", "course-code", "account_logout"}


@committing
def test_two_requests_in_flight_make_one_account_and_both_sign_it_in(course, monkeypatch):
    client = browser_of()
    form = form_with(client.get(rotate_code(course).get_absolute_url()), "username")
    second_waits, wait, record = threading.Event(), repeats._wait_for_first, repeats._record
    monkeypatch.setattr(repeats, "_wait_for_first", lambda receipt: second_waits.set() or wait(receipt))
    monkeypatch.setattr(repeats, "_record", lambda *arguments: second_waits.wait(20) and record(*arguments))

    def send(browser):
        try:
            return form.send(browser, **ACCOUNT)
        finally:
            connection.close()

    halves = [with_cookies_of(client), with_cookies_of(client)]
    with ThreadPoolExecutor(2) as threads:
        responses = list(threads.map(send, halves))
    assert [response.get("Location") for response in responses] == [course.get_absolute_url()] * 2
    assert User.objects.count() == 1
    assert all("You sign in as zoe" in half.get(course.get_absolute_url()).text for half in halves)


@committing
def test_a_repeat_with_the_new_cookies_passes_and_another_browsers_gets_nothing(course):
    client, other, address = browser_of(), browser_of(), rotate_code(course).get_absolute_url()
    form = form_with(client.get(address), "username")
    assert [form.send(client, **ACCOUNT).status_code for _ in range(2)] == [302, 302]
    other.get(address)
    refused = form.send(other, **ACCOUNT)
    assert (refused.status_code, dict(refused.cookies), "secret of" in refused.text) == (409, {}, False)


@committing
def test_a_slip_is_shown_again_only_until_signing_out_and_is_not_stored_in_the_clear(course, instructor):
    client, seat = browser_of(instructor), course.enrolments.create(role="student", name="Ada")
    forms = forms_of(client.get(reverse("person", args=[course.pk, seat.pk])))
    form = next(form for form in forms if form.action.endswith("/link"))
    slip = form.send(client)
    code = re.search(r"/link/([\w-]+)/", slip.text)[1]
    assert (form.send(client).text, SeatLink.objects.count()) == (slip.text, 1)
    stored = str(Submission.objects.values().get())
    assert not any(secret in stored for secret in (code, form.fields["form-id"][0], "senders"))
    forms[0].send(client)  # Sign out.
    after = form.send(client)
    assert (after.status_code, code in after.text) == (409, False)


@committing
def test_a_refused_form_can_be_corrected_and_a_reopened_one_acts_again(instructor):
    client = browser_of(instructor)
    for _ in range(2):
        form = form_with(client.get(reverse("new-course")), "title")
        assert [form.send(client, title=title).status_code for title in ("", "New", "New")] == [400, 302, 302]
    assert Course.objects.filter(title="New").count() == 2


@committing
def test_another_file_is_no_repeat(course, instructor):
    client = browser_of(instructor)
    form = form_with(client.get(reverse("course-labs", args=[course.pk])), "file")
    for name in ("one", "two"):
        form.send(client, file=SimpleUploadedFile("lab.yaml", LAB.replace("own", name, 1).encode()))
    assert course.labs.count() == 2


@committing
def test_a_launch_is_guarded_without_redis_for_two_more_statements(launcher):
    client, form = launcher
    with CaptureQueriesContext(connection) as queries:
        first = form.send(client)
    assert sum("submissions_submission" in query["sql"] for query in queries) == 2
    assert (form.send(client)["Location"], Launch.objects.count()) == (first["Location"], 1)


@committing
def test_a_program_that_sends_no_id_acts_each_time(launcher):
    client, form = launcher
    del form.fields["form-id"]
    assert form.send(client)["Location"] != form.send(client)["Location"]


@committing
def test_each_press_of_an_htmx_button_acts_once(launcher):
    client, form = launcher
    for press in ("first", "first", "second"):
        client.post("/", form.fields, headers={"HX-Request": "true", "X-Form-Id": press})
    assert Launch.objects.count() == 2


@committing
@pytest.mark.parametrize("failing", [(launch_views, "start_launch"), (repeats, "_claim")])
def test_send_again_after_an_outage_acts_once(launcher, monkeypatch, failing):
    client, form = launcher
    with monkeypatch.context() as away:
        away.setattr(*failing, refuse)
        outage = form.send(client)
    again = form_with(outage, "task")
    assert (outage.status_code, again.send(client)["Location"]) == (503, form.send(client)["Location"])
    assert Launch.objects.count() == 1


@committing
def test_send_again_asks_first_if_the_failure_came_after_the_work(launcher, monkeypatch):
    client, form = launcher
    with monkeypatch.context() as away:
        away.setattr(launch_views, "redirect", refuse)
        outage = form.send(client)
    asked = form_with(outage, "task").send(client)
    assert (asked.status_code, "may have been carried out" in asked.text, Launch.objects.count()) == (409, True, 1)
    assert (form_with(asked, "task").send(client).status_code, Launch.objects.count()) == (302, 2)


@committing
def test_a_repeat_does_not_wait_for_ever_for_a_process_that_died(launcher):
    client, form = launcher
    form.send(client)
    Submission.objects.update(encrypted_response=None, received_at=timezone.now() - repeats.LONGEST_WAIT)
    assert (form.send(client).status_code, Launch.objects.count()) == (409, 1)


def test_the_sweep_forgets_old_submissions(db):
    Submission.objects.create(digest="old", received_at=timezone.now() - KEPT_FOR - timedelta(seconds=1))
    Submission.objects.create(digest="new")
    tasks.forget_submissions.run()
    assert tasks.forget_submissions.name in tasks.SCHEDULE
    assert Submission.objects.get().digest == "new"
