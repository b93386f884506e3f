import csv
import html
import io
import re
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from labapp.courses.models import Enrolment, Role
from labapp.courses.rosters.changes import compare, seats_of
from labapp.courses.rosters.importing import Choices, apply_roster
from labapp.courses.rosters.reading import read_file
from labapp.coursework.grading import rescore
from labapp.coursework.models import Assignment, Attempt, Mark, Standing, Work

SAMPLES = Path(__file__).parents[2] / "courses" / "rosters" / "samples"
SYSTEMS = ["csv", "canvas", "moodle", "blackboard", "brightspace"]
LAB = """
name: two-questions
title: Two questions
minutes: 5
steps:
  - {id: why, kind: explain, title: Why, text: Say why., points: 4}
  - {id: how, kind: explain, title: "=How", text: Say how., points: 6}
"""


@pytest.fixture
def assignment(course):
    return Assignment.objects.create(course=course, title="Lab 1", source=LAB)


@pytest.fixture
def url(client, instructor, course, assignment):
    client.force_login(instructor)
    return reverse("course-export", args=[course.pk])


@pytest.fixture
def download(client, url):
    def rows(system, **fields):
        response = client.post(url, {"system": system, "download": "", **fields})
        assert response["Content-Type"] == "text/csv; charset=utf-8"
        return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))

    return rows


def seated(course, **fields):
    return Enrolment.objects.create(course=course, role=Role.STUDENT, **fields)


def give(assignment, seat, **points):
    work = Work.objects.create(assignment=assignment, seat=seat, number=seat.pk)
    for step, given in points.items():
        Mark.objects.create(work=work, step=step, points=given)
    rescore(work)
    return work


def imported(assignment, sample):
    course, roster = (
        assignment.course,
        read_file(sample if isinstance(sample, bytes) else (SAMPLES / sample).read_bytes()),
    )
    apply_roster(course, roster, compare(roster, list(seats_of(course))).fingerprint, Choices())
    give(assignment, course.students.get(name="Zoë Example"), why=2.5, how=6)


@pytest.mark.parametrize(
    ("sample", "lines"),
    [
        (
            "canvas.csv",
            [
                "Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (4821)",
                "    Points Possible,,,,,10",
                '"O\'Sample, Renée",3012,00124,rosample,Section B,',
                '"Example, Zoë",3011,00123,zexample,Section A,8.5',
            ],
        ),
        ("moodle.csv", ["Email address,Lab 1", "rosample@example.edu,", "zexample@example.edu,85"]),
        (
            "blackboard.xls",
            [
                '"Last Name","First Name","Username","Student ID","Lab 1 [Total Pts: 10 Score] |660463"',
                '"O\'Sample","Renée","rosample","00124",""',
                '"Example","Zoë","zexample","00123","8.5"',
            ],
        ),
        (
            "brightspace.csv",
            [
                "OrgDefinedId,Username,Lab 1 Points Grade,End-of-Line Indicator",
                "#00124,#rosample,,#",
                "#00123,#zexample,8.5,#",
            ],
        ),
        (
            "typed-in-a-spreadsheet.csv",
            [
                "\ufeffName,Login,E-mail,Student ID,Section,Lab 1 (out of 10),Total (out of 10)",
                "Renée O'Sample,,rosample@example.edu,,B,,",
                "Zoë Example,,zexample@example.edu,,A,8.5,8.5",
            ],
        ),
    ],
)
def test_grades_go_back_in_the_shape_that_the_roster_came_in(client, url, assignment, sample, lines):
    imported(assignment, sample)

    assert client.post(url, {"download": ""}).text.splitlines() == lines


def test_one_assignment_and_one_section_by_step(download, course, assignment):
    Assignment.objects.create(course=course, title="Lab 2", source=LAB)
    give(assignment, seated(course, name="Student 1", section="A"), why=0)
    give(assignment, seated(course, name="Student 2", section="B"), why=1)
    seated(course, name="Student 3", section="A", dropped_at=assignment.opens_at)

    assert download("csv", assignment=assignment.pk, section="A") == [
        ["Name", "Login", "E-mail", "Student ID", "Section", "Why (out of 4)", "'=How (out of 6)", "Total (out of 10)"],
        ["Student 1", "", "", "", "A", "0", "", "0"],
    ]


def test_students_without_the_systems_id(client, url, download, course, student):
    course.students.update(name="Student 1", joined_by_code=True)
    seated(course, name="Student 2")
    seated(course, name="Zoë Example", student_id="007", email="z@example.edu")

    assert download("canvas")[2:] == [["2, Student", *[""] * 5], ["Example, Zoë", "", "007", "z@example.edu", "", ""]]
    assert download("moodle") == [["Email address", "Lab 1"], ["z@example.edu", ""]]
    page = client.get(url, {"system": "canvas"}).text
    assert "1 student is left out" in page
    assert "1 student only by name" in page
    assert "3 students are left out" in client.get(url, {"system": "blackboard"}).text


def test_moodle_gets_the_one_id_that_most_students_have(client, url, download, course, assignment):
    imported(assignment, "canvas.csv")
    seated(course, email="s3@example.edu")

    assert download("moodle") == [["Username", "Lab 1"], ["rosample", ""], ["zexample", "85"]]
    assert "with no login for Moodle" in client.get(url, {"system": "moodle"}).text


def test_a_chosen_column_is_used_and_remembered(client, url, download, assignment):
    field, header = f"blackboard-{assignment.pk}", "Week 3 [Total Pts: 100 Score] |77"
    assert "makes a text column" in client.get(url, {"system": "blackboard"}).text

    assert download("blackboard", **{field: header})[0][-1] == header
    assert download("blackboard")[0][-1] == header
    assert download("canvas", **{field: header})[0][-1] == "Lab 1"
    assert "10 of 10 is sent as <b>100 of 100" in client.get(url, {"system": "blackboard"}).text


@pytest.mark.parametrize(
    ("system", "roster", "sent"),
    [
        ("canvas", "Student,ID,SIS Login ID,Section,Lab 1 (7)\nPoints Possible,,,,100.00\nZoë Example,3,z,A,", "85"),
        ("canvas", "Student;ID;SIS Login ID;Section;Lab 1 (7)\nPoints Possible;;;;1.000,00\nZoë Example;3;z;A;", "850"),
        ("canvas", "Student;ID;SIS Login ID;Section;Lab 1 (7)\nPoints Possible;;;;0,5\nZoë Example;3;z;A;", "0.425"),
        ("blackboard", "Name,Username,Lab 1 [Total Pts: 25 Score] |7\nZoë Example,z,", "21.25"),
        ("brightspace", "Name,OrgDefinedId,Lab 1 Points Grade <Numeric MaxPoints:4 Weight:9>\nZoë Example,#1,", "3.4"),
    ],
)
def test_points_are_scaled_to_the_imported_column(client, url, download, assignment, system, roster, sent):
    imported(assignment, roster.encode())

    assert sent in download(system)[-1]
    assert f"Zoë Example: 8.5 of 10 is sent as <b>{sent} of" in client.get(url).text


@pytest.mark.parametrize("possible", ["", "0.00", '"1,000"', "(read only)"])
def test_a_maximum_that_is_not_known_is_asked_for_once(client, url, download, assignment, possible):
    roster = f"Student,ID,SIS Login ID,Section,Lab 1 (7)\nPoints Possible,,,,{possible}\nZoë Example,3,z,A,"
    imported(assignment, roster.encode())

    for answer in ("", "0", "-1", "nan", "many"):
        refused = client.post(url, {"download": "", f"canvas-{assignment.pk}-max": answer})
        assert "Content-Disposition" not in refused
    assert "Say what this column is out of in Canvas" in client.get(url).text
    assert download("canvas", **{f"canvas-{assignment.pk}-max": 20})[-1][-1] == "17"
    assert download("canvas")[-1][-1] == "17"


def test_one_columns_maximum_is_not_used_for_another(client, url, assignment):
    imported(assignment, "canvas.csv")
    name = f"canvas-{assignment.pk}"
    shown = {f"{name}-max": "10", f"{name}-shown": "10 Lab 1 (4821)"}
    assert f'name="{name}-shown" value="10 Lab 1 (4821)"' in client.get(url).text

    assert "Say what this column is out of" in client.post(url, {"download": "", name: "Quiz (9)", **shown}).text


def test_a_column_that_an_export_made_keeps_its_maximum(download, course, assignment):
    give(assignment, seated(course, login="z"), why=4, how=1)
    assert [row[-1] for row in download("canvas")] == ["Lab 1", "10", "5"]

    Assignment.objects.update(source=LAB.replace("points: 6", "points: 16"), title="Renamed")
    assert [row[-1] for row in download("canvas")] == ["Lab 1", "10", "2.5"]


def test_a_new_column_is_never_taken_for_an_imported_one(download, assignment):
    imported(assignment, "canvas.csv")

    assert download("canvas", **{f"canvas-{assignment.pk}": ""})[0][-1] == "Lab 1 - 2"
    assert download("canvas", **{f"canvas-{assignment.pk}": "lab 1"})[0][-1] == "Lab 1 (4821)"


@pytest.mark.parametrize("page", ["gradebook", "assignment-grades", "marking"])
def test_a_filtered_page_exports_its_own_section(client, url, course, assignment, page):
    seated(course, name="Student 1", section="A & B")
    seated(course, name="Student 2", section="C")
    text = client.get(
        reverse(page, args=[course.pk if page == "gradebook" else assignment.pk]), {"section": "A & B"}
    ).text

    export = client.get(html.unescape(re.search(f'href="({url}[^"]*)"', text)[1]))
    assert [seat.name for seat in export.context["grades"].seats] == ["Student 1"]
    assert '<option value="A &amp; B" selected>' in export.text


def test_no_two_assignments_share_a_column(client, url, download, course, assignment):
    titles = ["Lab 1", "Final Score (2)"]
    twin, _ = (Assignment.objects.create(course=course, title=title, source=LAB) for title in titles)

    assert download("canvas")[0][5:] == ["Lab 1", "Lab 1 - 2", "Final-Score [2]"]
    assert download("moodle", assignment=twin.pk)[0][-1] == "Lab 1 - 2"
    same = {f"canvas-{each.pk}": "Quiz (9)" for each in (assignment, twin)}
    assert "already goes to this column" in client.post(url, {"system": "canvas", "download": "", **same}).text


def test_unmarked_and_running_work_is_pointed_out(client, url, course, assignment):
    assert "may still rise" not in client.get(url).text
    for standing in (Standing.UNMARKED, Standing.RUNNING, Standing.RUNNING):
        work = give(assignment, seated(course, name="Student"))
        Attempt.objects.create(work=work, step="why", standing=standing)
        rescore(work)

    page = client.get(url).text
    assert "may still rise" in page
    assert "1 student has unmarked answers" in page
    assert "2 students have runs that have not ended" in page


@pytest.mark.parametrize("system", SYSTEMS)
def test_text_never_becomes_a_formula(client, url, download, course, assignment, system):
    texts = ["=1+1", "+1", "-1", "@SUM(1)", "\tx", "\rx", "  =1", "\N{FULLWIDTH EQUALS SIGN}1"]
    for text in texts:
        cells = {"canvas": {"ID": text}, "brightspace": {"Username": text}}
        seated(course, lms_cells=cells, **dict.fromkeys(["name", "login", "email", "student_id", "section"], text))
        last = Assignment.objects.create(course=course, title=text, source=LAB)

    cells = {cell for row in download(system) for cell in row}
    assert {f"'{text}" for text in texts} <= cells
    assert not [cell for cell in cells if cell.startswith(tuple(texts))]
    course.title = '="a"\r\nX: y'
    course.save(update_fields=["title"])
    response = client.post(url, {"system": system, "download": "", "assignment": last.pk, "section": "=1+1"})
    assert response["Content-Disposition"].startswith('attachment; filename="grades-a-x-y-1-11')


def test_an_assistant_exports_but_changes_nothing(client, url, download, course, assignment, student, stranger):
    for user in (student, stranger):
        client.force_login(user)
        assert client.post(url, {"download": ""}).status_code == 404

    course.students.update(role=Role.ASSISTANT)
    client.force_login(student)
    assert (
        download("canvas", **{f"canvas-{assignment.pk}": "Quiz (9)", f"canvas-{assignment.pk}-max": 5})[0][-1]
        == "Quiz (9)"
    )
    assert (Assignment.objects.get().lms_headers, Assignment.objects.get().course.lms_maxima) == ({}, {})


def test_another_courses_assignment_is_not_exported(client, url, stranger):
    theirs = Assignment.objects.create(course=stranger.enrolments.get().course, title="Theirs", source=LAB)

    assert "no such assignment" in client.post(url, {"download": "", "assignment": theirs.pk}).text


def test_the_queries_do_not_grow_with_the_class(client, url, download, course, assignment):
    def queries_with(more):
        seats = Enrolment.objects.bulk_create(
            Enrolment(course=course, role=Role.STUDENT, login="s") for _ in range(more)
        )
        Work.objects.bulk_create(Work(assignment=assignment, seat=seat, number=seat.pk, points=1) for seat in seats)
        with CaptureQueriesContext(connection) as queries:
            for system in SYSTEMS:
                client.get(url, {"system": system})
                download(system, assignment=assignment.pk)
        return len(queries)

    assert queries_with(30) == queries_with(270)


def test_names_are_in_one_order_everywhere_whatever_their_accents(client, course, assignment, download):
    names = ["adam", "Émile", "Ezra", "Zoe"]
    for name in reversed(names):
        seated(course, name=name)
    lists = [str(download("csv"))]
    lists += [client.get(reverse(page, args=[course.pk])).text for page in ("course-people", "gradebook")]
    lists.append(client.get(reverse("extensions", args=[assignment.pk])).text)

    assert [sorted(names, key=text.index) for text in lists] == [names] * 4
