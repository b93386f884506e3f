from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from labapp.accounts.models import User
from labapp.courses.models import Enrolment, Role, RosterDraft, SeatLink
from labapp.courses.people.changes import drop
from labapp.courses.rosters.roster import MAX_BYTES
from labapp.coursework.models import Assignment, Work
from labapp.operations.erasure.erasing import erase
from labapp.operations.erasure.person import Person

SAMPLES = sorted(path for path in Path(__file__).with_name("samples").iterdir() if path.suffix)
CANVAS = Path(__file__).with_name("samples") / "canvas.csv"
THREE = "Name,Email,ID\n" + "".join(f"Student {n},s{n}@example.edu,00{n}\n" for n in (1, 2, 3))


class Page:
    def __init__(self, client, course):
        self.client, self.url = client, reverse("course-roster", args=[course.pk])

    def preview(self, source):
        if isinstance(source, str):
            return self.client.post(self.url, {"pasted": source})
        content = source if isinstance(source, bytes) else source.read_bytes()
        return self.client.post(self.url, {"file": SimpleUploadedFile("list", content)})

    def confirm(self, preview, **choices):
        return self.client.post(self.url, {"fingerprint": preview.context["changes"].fingerprint, **choices})

    def take(self, source, **choices):
        preview = self.preview(source)
        assert self.confirm(preview, **choices).status_code == 302
        return preview.context["changes"]


@pytest.fixture
def page(client, instructor, course):
    client.force_login(instructor)
    return Page(client, course)


def stored():
    return list(Enrolment.objects.order_by("pk").values()), list(User.objects.order_by("pk").values())


def names(course):
    return [str(seat) for seat in course.students.order_by("pk")]


def test_a_preview_changes_nothing_and_confirming_makes_seats(page, course):
    before = stored()
    preview = page.preview(CANVAS)
    assert "Zoë Example" in preview.text
    assert stored() == before

    assert page.confirm(preview).url == reverse("course-people", args=[course.pk])
    course.refresh_from_db()
    zoe = course.students.get(login="zexample")
    assert (zoe.user, zoe.student_id, zoe.section) == (None, "00123", "Section A")
    assert (zoe.lms_cells["canvas"]["Student"], zoe.lms_cells["canvas"]["ID"]) == ("Example, Zoë", "3011")
    assert (course.lms, course.lms_headers) == ("canvas", {"canvas": ["Lab 1 (4821)"]})
    assert not RosterDraft.objects.exists()


@pytest.mark.parametrize("first", SAMPLES, ids=lambda path: path.name)
def test_every_system_finds_the_same_seats_and_a_second_import_changes_nothing(page, course, first):
    for sample in (first, *SAMPLES):
        page.take(sample, drop="on")
        before = stored()
        assert page.take(sample, drop="on").unchanged == 2
        assert stored() == before

    assert list(course.students.order_by("pk").values_list("name", "login", "email", "student_id")) == [
        ("Zoë Example", "zexample", "zexample@example.edu", "00123"),
        ("Renée O'Sample", "rosample", "rosample@example.edu", "00124"),
    ]
    assert course.enrolments.count() == 3
    assert course.students.first().lms_cells.keys() == {"canvas", "moodle", "blackboard", "brightspace"}


def test_dropping_is_a_choice_that_keeps_the_work_and_can_be_undone(page, course):
    page.take(THREE)
    assignment = Assignment.objects.create(course=course, title="Lab")
    work = Work.objects.create(assignment=assignment, seat=course.students.get(name="Student 3"), number=0)

    assert len(page.take("s1@example.edu").absent) == 2
    assert len(names(course)) == 3
    page.take("s1@example.edu", drop="on")
    assert names(course) == ["Student 1"]
    assert [change.is_return for change in page.take(THREE).changed] == [True, True]
    assert course.students.get(name="Student 3").works.get() == work


@pytest.mark.parametrize(
    ("row", "kept"),
    [
        ("Student 2,broken,", [1, 2]),
        (",s2@example,", [1, 2]),
        ("Two, Student,broken,2", [1, 2]),
        ("Student 9,broken,", [1]),
        (",broken,", [1, 2, 3]),
    ],
)
def test_an_unreadable_row_never_drops_its_student(page, course, row, kept):
    page.take(THREE)

    assert len(page.take(f"Name,Email,ID\nStudent 1,s1@example.edu,1\n{row}", drop="on").unreadable) == 1
    assert names(course) == [f"Student {number}" for number in kept]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Student 1,s1@example.edu,002", "matches two seats"),
        ("Student 9,s9@example.edu,001", "has the student id of “Student 1”"),
        (",s1@example.edu,\n,,001", "and another row both match"),
    ],
)
def test_a_doubtful_row_takes_nobodys_seat(page, rows, cause):
    page.take(THREE)
    before = stored()

    assert cause in page.take(f"Name,Email,ID\n{rows}").unreadable[0].reason
    assert stored() == before


def test_a_name_matches_only_where_nothing_speaks_against_it(page, course):
    page.take("Name,Login\nStudent 1,a\nStudent 2,b\nStudent 2,c\n")

    changes = page.take("Name,Email\nStudent 1,x@example.edu\nStudent 2,y@example.edu")
    assert [change.guessed_by for change in changes.changed] == ["name"]
    assert "could be any of several seats" in changes.unreadable[0].reason
    assert len(page.take("Name,Login\nStudent 1,d").added) == 1


def test_a_change_is_shown_and_lost_zeros_are_not_one(page, course):
    page.take(THREE)

    [change] = page.take("Name,Email,ID\nStudent 1,s1@example.edu,1\nStudent 2,new@example.edu,2").changed
    assert change.differences == [("e-mail", "s2@example.edu", "new@example.edu")]
    assert course.students.get(email="new@example.edu").student_id == "002"


def test_a_drop_ends_the_seats_links(page, course, instructor):
    page.take(THREE)
    for seat in course.students:
        SeatLink.draw(timedelta(days=1), seat=seat, by=instructor).save()

    page.take("s1@example.edu", drop="on")
    assert SeatLink.objects.get().seat.name == "Student 1"


def test_accounts_and_staff_are_never_touched(page, course, stranger):
    User.objects.filter(pk=stranger.pk).update(email="stranger@example.edu")
    Enrolment.objects.create(course=course, role=Role.ASSISTANT, email="helper@example.edu")
    seats, users = stored()

    changes = page.take("Login,Email\nstranger,stranger@example.edu\ninstructor,\n,helper@example.edu", drop="on")
    assert len(changes.skipped) == 2
    assert course.students.get().user is None
    assert (stored()[0][:-1], stored()[1]) == (seats, users)


def test_someone_who_joined_by_code_is_not_matched_by_name_or_dropped(page, course, student, classmate):
    course.students.filter(user=student).update(joined_by_code=True, name="Student 1")
    course.students.filter(user=classmate).update(joined_by_code=True, email="s2@example.edu")

    assert [added.name for added in page.take(THREE, drop="on").added] == ["Student 1", "Student 3"]
    assert course.students.get(user=student).student_id == ""
    assert course.students.get(user=classmate, joined_by_code=False).student_id == "002"


def test_someone_who_joined_by_code_is_shown_as_absent_and_dropped_singly(page, course, student, classmate):
    course.students.update(joined_by_code=True)
    seat = course.students.get(user=student)

    preview = page.preview(THREE)
    assert {absent.user for absent in preview.context["changes"].absent} == {student, classmate}
    assert f'name="drop-joined" value="{seat.pk}"' in preview.text
    page.confirm(preview, **{"drop-joined": seat.pk})
    assert names(course) == ["classmate", "Student 1", "Student 2", "Student 3"]


def test_a_student_who_was_dropped_by_hand_returns_only_by_choice(page, course):
    page.take(THREE)
    page.take("s1@example.edu,s2@example.edu", drop="on")
    page.take(THREE)  # An import's drop of the same seat must not be taken for the next one.
    drop(seat := course.students.get(name="Student 3"))

    for _ in range(2):
        preview = page.preview(THREE)
        assert "Let Student 3 back in" in preview.text
        page.confirm(preview)
        assert names(course) == ["Student 1", "Student 2"]
    page.take(THREE, undo=f"{seat.pk}-dropped_at")
    assert len(names(course)) == 3


@pytest.mark.parametrize(
    ("source", "corrected"),
    [
        (THREE, {"name": "Student One"}),
        (THREE, {"name": "Student One", "email": "one@example.edu"}),
        (THREE, {"student_id": ""}),
        ("s1@example.edu", {"email": "one@example.edu"}),
        ("Name\nStudent 1", {"name": "Student One"}),
        ("Login,Section\ns1,A", {"section": "B"}),
    ],
)
def test_a_correction_is_overwritten_only_by_choice(page, course, source, corrected):
    page.take(source)
    as_listed = stored()
    course.students.filter(pk=course.students.order_by("pk")[0].pk).update(**corrected)
    as_corrected = stored()

    assert [conflict.key for conflict in page.take(source, drop="on").conflicts] == list(corrected)
    assert stored() == as_corrected
    page.take(source, **{"undo-all": "on"})
    assert stored() == as_listed


def test_a_correction_holds_up_no_other_change(page, course):
    page.take("Name,Login,Section\nStudnet 1,s1,A\nStudnet 2,s2,A")
    course.students.filter(login="s1").update(name="Student 1")
    second = course.students.get(login="s2")
    course.students.filter(login="s2").update(name="Student 2")

    page.take("Name,Login,Section\nStudnet 1,s1,B\nStudent Two,s2,B", undo=f"{second.pk}-name")
    assert list(course.students.order_by("pk").values_list("name", "section")) == [
        ("Student 1", "B"),
        ("Student Two", "B"),
    ]


def test_a_seat_with_no_record_of_an_import_is_asked_about(page, course):
    Enrolment.objects.create(course=course, role=Role.STUDENT, login="s1", section="B")

    [conflict] = page.take("Name,Login,Section\nStudent 1,s1,A").conflicts
    assert (conflict.difference, names(course)) == (("section", "B", "A"), ["Student 1"])


def with_columns(preview, **columns):
    form = preview.context["columns"]
    return {"source": form.source} | {f"column-{key}": index for key, index in (form.initial | columns).items()}


@pytest.mark.parametrize("button", [{"reread": ""}, {}], ids=["read again", "confirm"])
def test_other_columns_are_previewed_before_they_are_imported(page, course, button):
    preview = page.preview("Name,ID,Kennung,Kurs\nStudent 1,1,s1,A")
    assert "<b>Ignored:</b> Kennung · Kurs" in preview.text

    again = page.confirm(preview, **with_columns(preview, student_id="", login=2, section=3), **button)
    assert ("<b>Ignored:</b> ID<" in again.text, names(course)) == (True, [])
    page.confirm(again, **with_columns(again))
    assert list(course.students.values_list("name", "login", "student_id", "section")) == [("Student 1", "s1", "", "A")]


@pytest.mark.parametrize(
    "source",
    [
        "Jméno;Účet\nStudent 1;s1",
        "Name,Email\nStudent 1,s1",
        "Student 1\ts1\ts1@example.edu",
        "Jméno,Účet,Pošta\nStudent 1,s1,s1@example.edu",
    ],
)
def test_columns_can_be_named_where_the_headers_fail(page, course, source):
    preview = page.preview(source)

    again = page.confirm(preview, reread="", **with_columns(preview, name=0, login=1, email=""))
    page.confirm(again, **with_columns(again))
    assert list(course.students.values_list("name", "login")) == [("Student 1", "s1")]


def test_columns_chosen_for_one_file_are_not_applied_to_another(page, course):
    first = page.preview(THREE)
    page.preview("Login,Name,Section\ns1,Student 1,A")

    again = page.confirm(first, reread="", **with_columns(first))
    assert "Nothing was imported" in again.text
    assert again.context["roster"].students[0].login == "s1"


@pytest.mark.parametrize("source", [THREE, "Jméno;Číslo\nStudent 1;001\nStudent 2;002"], ids=["read", "not yet read"])
def test_deleting_a_student_takes_their_cells_out_of_a_preview(page, course, instructor, source):
    page.take(THREE)
    page.preview(source)

    erase(Person(None, [course.students.get(name="Student 2")]), [], instructor)
    kept = str(RosterDraft.objects.get().roster)
    assert ("Student 1" in kept, "Student 2" in kept) == (True, False)


def test_a_stale_preview_is_shown_again_and_not_applied(page, course):
    preview = page.preview(THREE)
    Enrolment.objects.create(course=course, role=Role.STUDENT, name="Student 4")

    again = page.confirm(preview, drop="on")
    assert "Nothing was imported" in again.text
    assert names(course) == ["Student 4"]
    page.preview("s9@example.edu")
    assert "Nothing was imported" in page.confirm(again).text


def test_a_preview_holds_in_whatever_order_the_database_keeps_keys(page, course):
    preview, draft = page.preview(CANVAS), RosterDraft.objects.get()
    for student in draft.roster["students"]:
        student["cells"] = dict(reversed(student["cells"].items()))
    draft.save()

    page.confirm(preview)
    assert len(names(course)) == 2


def test_a_cancelled_preview_cannot_be_confirmed(page, course):
    preview = page.preview(THREE)
    page.confirm(preview, cancel="")

    assert page.confirm(preview).status_code == 302
    assert names(course) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [("", "Choose a file"), ("<b>nobody</b>", "Row 1: “&lt;b&gt;nobody"), (b"x" * (MAX_BYTES + 1), "over 5 MB")],
    ids=["nothing", "no list", "too large"],
)
def test_a_refusal_names_the_cause_and_keeps_what_was_pasted(page, course, source, message):
    response = page.preview(source)

    assert message in response.text
    assert response.context["form"]["pasted"].value() == (source if isinstance(source, str) else None)
    assert not RosterDraft.objects.exists()


def test_only_an_instructor_imports(page, course, student, classmate, stranger):
    course.students.filter(user=classmate).update(role=Role.ASSISTANT)
    preview = page.preview(THREE)

    for user in (student, classmate, stranger):
        page.client.force_login(user)
        assert {page.preview(THREE).status_code, page.confirm(preview).status_code} == {404}


def test_a_long_list_is_written_in_bulk(page, course, django_assert_max_num_queries):
    for section in "AB":
        with django_assert_max_num_queries(50):
            page.take("Login,Section\n" + "".join(f"s{number},{section}\n" for number in range(1000)))
        assert course.students.filter(section=section).count() == 1000


def test_sections_that_differ_only_in_case_are_one(page, course):
    page.take("Email,Section\na@example.edu,Section A\nb@example.edu,section a\n")
    later = "Email,Section\nc@example.edu,SECTION A\nb@example.edu,section a\n"
    assert page.take(later).unchanged == 1
    assert [seat.section for seat in course.students.exclude(section="")] == ["Section A"] * 3
