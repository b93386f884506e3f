import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from labapp.coursework import grading
from labapp.coursework.gradebook import marks
from tests.labapp.coursework.classroom import LAB, PROBES

HOUR = timedelta(hours=1)
OPTIONS = "[{text: This, right: true}, That]"


@pytest.fixture
def preview(client, room):
    def open_preview(source):
        room.course.labs.update_or_create(name="first", defaults={"source": source})
        return client.get(room.url("regrade"))

    return open_preview


def fields_of(page):
    """What a browser would send of the page's hidden fields and ticks."""
    hidden = re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', page.text)
    return dict(hidden + re.findall(r'name="([^"]+)" value="([^"]*)" required checked', page.text))


def send(page, **fields):
    return page.client.post(page.wsgi_request.path, fields_of(page) | fields)


def say(page, label):
    name, value = re.search(
        rf'name="([^"]+)" value="([^"]+)" required[ a-z]*><span>{re.escape(label)}', page.text
    ).groups()
    return send(page, **{name: value})


def confirm(room, page):
    assert send(page).status_code == 302
    room.assignment.refresh_from_db()


def click(page, option):
    return send(page, chosen=re.search(rf'value="(\d+)"[^>]*><span>{option}<', page.text)[1])


def test_a_page_from_before_the_options_moved_records_nothing_and_shows_the_new_order(room):
    page = room.page_of(seat := room.seat("Student 1"), "pick")
    grading.regrade(room.assignment, LAB.replace(OPTIONS, "[That, {text: This, right: true}]"))
    refused = click(page, "This")
    assert (refused.status_code, room.points(seat)) == (400, None)
    assert "changed this step while your page was open" in refused.text
    assert not re.search(r"<input[^>]* checked", refused.text)
    click(refused, "This")
    assert room.points(seat) == 2


def test_a_change_elsewhere_refuses_nothing_and_a_changed_question_keeps_the_typed_words(room):
    seat = room.seat("Student 1")
    pick, essay, guess = (room.page_of(seat, step) for step in ("pick", "why", "guess"))
    grading.regrade(
        room.assignment, LAB.replace("stop?", "miss?").replace("task: blast-radius", "task: blast-radius-long")
    )
    assert click(pick, "This").status_code == 302
    assert "A long essay</textarea>" in send(essay, text="A long essay").text
    assert send(guess, **{f"{probe}-0": "breached" for probe in PROBES}).status_code == 400
    assert [attempt.step for attempt in room.assignment.works.get().attempts.all()] == ["pick"]


def test_marks_and_overrides_keep_their_share_through_any_number_of_regrades(client, room):
    marked, overridden = room.seat("Student 1"), room.seat("Student 2")
    marks.mark(room.write(marked), room.instructor.user, 2, "")
    marks.override(room.visit(overridden, "guess"), "guess", room.instructor.user, 4, "On paper.")
    grading.regrade(room.assignment, LAB.replace("points: 4", "points: 2").replace("points: 3", "points: 1"))
    assert (room.points(marked), room.points(overridden)) == (0.67, 2)
    assert "4 of 4, which is now 2 of 2" in client.get(room.url("work", overridden.pk)).text
    grading.regrade(room.assignment, LAB.replace("points: 3", "points: 30"))
    assert (room.points(marked), room.points(overridden)) == (20, 4)


@pytest.mark.parametrize(
    ("said", "points", "may_answer"), [("It means the same", 2, False), ("It was replaced", 0, True)]
)
def test_the_instructor_says_whether_a_question_is_the_same(room, preview, said, points, may_answer):
    room.pick(seat := room.seat("Student 1"))
    page = preview(LAB.replace("Which?", "Which NOT?"))
    assert "previewed" not in fields_of(page)
    assert send(page, previewed=page.context["digest"]).status_code == 409
    page = say(page, said)
    assert ("May answer again: Pick one" in page.text, room.points(seat)) == (may_answer, 2)
    confirm(room, page)
    assert (room.points(seat), 'id="answer"' in room.page_of(seat, "pick").text) == (points, may_answer)
    confirm(room, preview(LAB.replace("Which?", "Which NOT?").replace("minutes: 10", "minutes: 5")))
    assert room.points(seat) == points


def test_a_corrected_option_is_asked_about_once_its_question_is_known(room, preview):
    room.pick(right := room.seat("Student 1"))
    room.pick(wrong := room.seat("Student 2"), right=False)
    page = preview(LAB.replace("Which?", "Which one?").replace(OPTIONS, "[That, {text: This one, right: true}]"))
    page = say(page, "It means the same as <b>Which one?")
    assert [(each.gone.option, each.people) for each in page.context["decisions"]] == [("", 2), ("This", 1)]
    confirm(room, say(page, "It means the same as <b>This one"))
    assert (room.points(right), room.points(wrong)) == (2, 0)
    assert "used all your attempts" in room.page_of(wrong, "pick").text


def test_a_replaced_written_question_leaves_the_queue_and_its_mark_behind(client, room, preview):
    marks.mark(room.write(seat := room.seat("Student 1")), room.instructor.user, 3, "")
    room.write(room.seat("Student 2"))
    confirm(room, say(preview(LAB.replace("stop?", "miss?")), "It was replaced"))
    assert (room.points(seat), client.get(room.url("marking")).context["queue"].entries) == (0, [])
    send(room.page_of(seat, "why"), text="Anew")
    assert client.get(room.url("marking")).context["attempt"].answer["text"] == "Anew"


def test_a_prediction_whose_task_changed_is_unlocked_once(client, room, preview):
    room.predict(seat := room.seat("Student 1"))
    confirm(room, preview(LAB.replace("task: blast-radius", "task: blast-radius-long")))
    [cell] = client.get(room.url("gradebook")).context["sheet"].rows[0].cells
    assert (cell.points, cell.flags) == (None, ["to redo"])
    for status in (302, 400):
        page = room.page_of(seat, "guess")
        assert send(page, **{f"{probe}-0": "breached" for probe in PROBES}).status_code == status
    assert room.assignment.works.get().attempts.last().runs.get().task_name == "blast-radius-long"


@pytest.mark.parametrize(("provider", "may_answer"), [("docker", False), ("none", True)])
def test_a_prediction_is_unlocked_if_a_later_step_needs_a_run_that_it_did_not_make(room, provider, may_answer):
    room.predict(seat := room.seat("Student 1"))
    looking = f"kind: measure, title: Time, task: blast-radius, looks_at: guess, runs: [{{provider: {provider}}}]"
    wider = LAB.replace("posture: open}", "posture: open}, {provider: none}")
    grading.regrade(room.assignment, f"{wider}  - {{id: time, {looking}}}")
    assert (room.points(seat), 'id="answer"' in room.page_of(seat, "guess").text) == (4, may_answer)


def test_an_attempt_that_is_given_back_outlasts_the_close_and_keeps_its_time(room, preview):
    now, seat = timezone.now(), room.seat("Student 1")
    room.pick(seat, made_at=now - 3 * HOUR)
    room.change(due_at=now - 2 * HOUR, closes_at=now - HOUR, late_percent=50, attempts=3)
    confirm(room, say(preview(LAB.replace('"Which?"', '"Where?", why: SECRET')), "It was replaced"))
    page = room.page_of(seat, "pick")
    assert "SECRET" not in page.text
    assert "1 changed step to answer again" in page.client.get(room.course.get_absolute_url()).text
    click(page, "This")
    assert room.points(seat) == 2
    assert "This assignment has closed." in room.page_of(seat, "pick").text


def test_an_assignment_follows_its_lab_to_each_new_name(client, room):
    room.course.labs.create(name="first", source=LAB)
    source = LAB
    for old, new in (("first", "second"), ("second", "third")):
        typed = {"source": (source := source.replace(f"name: {old}", f"name: {new}"))}
        saved = client.post(reverse("lab-edit", args=[room.course.pk, old]), typed, follow=True)
        assert f"The assignments of {old} now belong to {new}." in saved.text
    confirm(room, client.get(room.url("regrade")))
    assert (room.assignment.lab.name, room.assignment.renamed_to) == ("third", "")


def test_an_assignment_whose_lab_is_gone_says_so_and_can_be_given_another(client, room):
    room.course.labs.create(name="other", source=LAB.replace("name: first", "name: other"))
    assert "no longer has a lab named first" in client.get(room.url("assignment-settings")).text
    assert '<option value="other">' in client.get(room.url("regrade")).text
    confirm(room, client.get(room.url("regrade"), {"lab": "other"}))
    assert room.assignment.lab_name == "other"
