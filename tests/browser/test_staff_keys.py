"""What marking, regrading and the class view need a browser for. They start no run, so a plain server will do."""

import pytest
from playwright.sync_api import expect

from labapp.coursework import grading
from labapp.coursework.models import Comment, Mark
from tests.labapp.coursework.classroom import LAB, Classroom


@pytest.fixture(scope="module", autouse=True)
def _database_beside_playwrights_loop():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


@pytest.fixture
def room(live_server):
    return Classroom()


@pytest.fixture
def page(new_context, live_server, room, client, settings):
    client.force_login(room.assistant.user)
    name = settings.SESSION_COOKIE_NAME
    with new_context(base_url=live_server.url) as context:
        context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])
        yield context.new_page()


def test_the_queue_is_marked_from_the_keyboard_alone(page, room):
    answers = [room.write(room.seat(f"Student {n}"), f"Answer {n}") for n in range(2)]

    def type_at(answer, keys):
        expect(page.get_by_role("blockquote")).to_have_text(f"Answer {answer}")
        expect(page.get_by_label("Points")).to_be_focused()
        for key in keys.split():
            page.keyboard.press(key)

    page.goto(room.url("marking"))
    type_at(0, "c s o Shift+Enter b Escape s")
    type_at(1, "2 , 5 Enter")
    type_at(0, "b")
    type_at(1, "3 Enter")
    type_at(0, "1 c Enter")
    expect(page.get_by_role("heading", name="Everything is marked")).to_be_visible()
    assert [(mark.attempt, mark.points) for mark in Mark.objects.all()] == [
        (answers[1], 2.5),
        (answers[1], 3),
        (answers[0], 1),
    ]
    assert Comment.objects.get().text == "so\nb"


def test_an_answer_is_not_shown_before_its_keys_work(page, room):
    room.write(room.seat("Student 1"), "Answer")
    page.goto(room.url("marking"))
    statuses = "performance.getEntriesByType('resource').map(file => [file.name, file.renderBlockingStatus])"
    assert [status for name, status in page.evaluate(statuses) if name.endswith("marking.js")] == ["blocking"]


def test_the_class_view_updates_and_leaves_the_focus_where_it_was(page, room):
    seat = room.seat("Student 1")
    page.goto(room.url("class-view"))
    link = page.get_by_role("link", name="Student 1", exact=True)
    link.focus()
    room.visit(seat, "pick")
    expect(page.locator(".students")).to_contain_text("Working")
    expect(link).to_be_focused()
    expect(page.locator("#stale")).to_be_hidden()


def test_a_regrades_preview_follows_what_the_instructor_says(page, room):
    room.assistant.user.enrolments.update(role="instructor")
    room.pick(seat := room.seat("Student 1"))
    room.course.labs.create(name="first", source=LAB.replace("Which?", "Which NOT?"))
    page.goto(room.url("regrade"))
    page.get_by_label("It means the same").check()
    expect(page.get_by_text("Nobody's.")).to_be_visible()
    page.get_by_label("It was replaced").check()
    expect(page.get_by_text("May answer again: Pick one")).to_be_visible()
    assert room.points(seat) == 2
    page.get_by_role("button", name="Change the lab and regrade").click()
    expect(page.get_by_text("all its work is regraded")).to_be_visible()
    assert room.points(seat) == 0


def test_a_drafted_tick_outlives_a_reload_and_not_a_reordering(page, room):
    page.goto(room.url("lab-step", "pick"))
    page.get_by_label("This", exact=True).check()
    page.reload()
    expect(page.get_by_label("This", exact=True)).to_be_checked()
    grading.regrade(room.assignment, LAB.replace("{text: This, right: true}, That", "That, {text: This, right: true}"))
    page.reload()
    expect(page.locator("#answer :checked")).to_have_count(0)
