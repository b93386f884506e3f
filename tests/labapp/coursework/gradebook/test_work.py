import pytest

from labapp.coursework.models import Comment, Mark, Work
from tests.labapp.coursework.classroom import Classroom


@pytest.fixture
def seat(room):
    return room.seat("Zoë Example")


@pytest.fixture
def post(client, room, seat):
    return lambda action, step="pick", **fields: client.post(
        room.url("work", seat.pk), {"action": action, "step": step} | fields
    )


def test_only_an_accepted_change_deals_a_student_their_details(client, room, seat, post):
    assert "Not started" in client.get(room.url("work", seat.pk)).text
    assert post("override", points="1").status_code == 400
    assert not Work.objects.exists()
    post("override", points="1", reason="On paper.")
    assert room.points(seat) == 1


def test_the_page_shows_the_brief_each_answer_its_feedback_and_its_runs(client, room, seat):
    run = room.predict(seat, wrong=["read-ssh-key"]).runs.get()
    room.write(seat, "First thoughts")
    room.write(seat, "<script>second</script>")
    text = client.get(room.url("work", seat.pk)).text
    for part in ("<strong>boundary</strong>", "but you predicted contained", "First thoughts", "&lt;script&gt;second"):
        assert part in text
    assert f'href="{run.get_absolute_url()}"' in text


def test_an_override_holds_until_it_is_taken_back_and_both_stay_in_the_history(client, room, seat, post):
    room.pick(seat, right=False)
    for _ in range(2):
        post("override", points="1,5", reason="The question was unclear.")
    room.pick(seat)
    assert room.points(seat) == 1.5
    assert "Give a reason" in post("take-back").text
    for _ in range(2):
        post("take-back", reason="They solved it.")
    assert room.points(seat) == 2
    assert list(Mark.objects.values_list("points", "by")) == [(p, room.assistant.user_id) for p in (1.5, None)]
    text = client.get(room.url("work", seat.pk)).text
    assert text.index("The question was unclear.") < text.index("They solved it.")


@pytest.mark.parametrize("points", ["", "2.01", "-1", "nan", "inf", "1e0", "1,000", "0_1", "1 1", "²", "1\0"])
def test_bad_points_are_refused_and_the_reason_is_kept(post, points):
    response = post("override", points=points, reason="Kept words")
    assert response.status_code == 400
    assert 'value="Kept words"' in response.text
    assert list(response.context["refused"].errors) == ["points"]
    assert not Mark.objects.exists()


@pytest.mark.parametrize(("typed", "points"), [("0", 0), (" 2 ", 2), ("1,25", 1.25), (".5", 0.5), ("1.", 1)])
def test_points_are_read_as_people_type_them(room, seat, post, typed, points):
    post("override", points=typed, reason="Why not.")
    assert room.points(seat) == points


@pytest.mark.parametrize("reason", ["", "  ", "x" * 501, "a\0b"])
def test_an_override_needs_a_reason_that_can_be_stored(post, reason):
    assert list(post("override", points="1", reason=reason).context["refused"].errors) == ["reason"]


def test_a_comment_reaches_the_student_until_it_is_removed(client, room, seat, post):
    def student_reads():
        client.force_login(seat.user)
        text = client.get(room.url("lab")).text
        client.force_login(room.assistant.user)
        return text

    for _ in range(2):
        post("comment", step="", text="Well argued")
    assert "Well argued" in student_reads()
    comment, other = Comment.objects.get(), room.seat("Student 2")
    client.post(room.url("work", other.pk), {"action": "remove-comment", "comment": comment.pk})
    assert Comment.objects.exists()
    post("remove-comment", comment=comment.pk)
    assert "Well argued" not in student_reads()


def test_a_seat_of_another_course_and_an_unknown_step_or_action_are_refused(client, room, post):
    assert client.get(room.url("work", Classroom().seat("Student 2").pk)).status_code == 404
    refused = [post("comment", step="gone", text="x"), post("other"), post("remove-comment", comment="x")]
    assert [response.status_code for response in refused] == [400] * 3
