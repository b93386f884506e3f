"""Class lists as registrars, graders and Canvas's reports give them. The people are made up."""

import csv
import io

import openpyxl
import pytest

from labapp.courses.rosters.reading import read_file, read_text
from labapp.courses.rosters.roster import LABELS, RosterError

ZOE = {
    "name": "Zoë Example",
    "login": "zexample",
    "email": "zexample@example.edu",
    "student_id": "0012345",
    "section": "A1",
}
# Each has its system, the fields that it gives, and its text. Only Zoë is an enrolled student.
SHAPES = {
    "Banner": (
        "",
        "name student_id",
        "Course Information,,,,,\nCourse Title,CS 301 A1,,,,\nCRN,51234,,,,\n,,,,,\nSummary Class List,,,,,\n"
        "Student Name,ID,Registration Status,Level,Credit Hours,Class\n"
        '"Example, Zoë",0012345,**Web Registered**,Undergraduate,3,Junior\n'
        '"Sample, Renée",0012346,Drop/Delete,Undergraduate,0,Senior',
    ),
    "Banner's report": (
        "",
        "name student_id email section",
        "TERM,CRN,BANNER_ID,LAST_NAME,FIRST_NAME,MI,CAMPUS_EMAIL,REG_STATUS,ADVISOR_EMAIL\n"
        "202710,A1,0012345,Example,Zoë,Q,zexample@example.edu,RW,advisor@example.edu\n"
        "202710,A1,0012346,Sample,Renée,,rsample@example.edu,DD,advisor@example.edu",
    ),
    "PeopleSoft": (
        "",
        "name student_id",
        "Notify,Photo,ID,Name,Grade Basis,Units,Program and Plan,Level,Status Note\n"
        ',Photo,0012345,"Example,Zoë",Graded,3.00,"Engineering - \nComputer Science",Junior,\n'
        ',Photo,0012346,"Sample,Renée",Graded,3.00,Arts - History,Senior,Withdrawn',
    ),
    "PeopleSoft's query": (
        "",
        "name student_id email section",
        "Class roster,1\nEMPLID,Campus ID,Last Name,First Name,Email Address,Class Nbr,Class Section,Acad Level\n"
        "0012345,N77,Example,Zoë,zexample@example.edu,4410,A1,30",
    ),
    "Workday": (
        "",
        "name student_id email",
        "View Course Section Roster\nCourse Section,CS 301-A1 - Sandboxing\nRegistered Students\n"
        "Student Course Registration,Student,Pronoun,Email Address,Credits,Academic Level,Registration Status\n"
        "Zoë Example (0012345) - CS 301,Zoë Example (0012345),,zexample@example.edu,3,Undergraduate,Registered\n"
        "Renée Sample (0012346) - CS 301,Renée Sample (0012346),,rsample@example.edu,3,Graduate,Waitlisted",
    ),
    "Workday's report": (
        "",
        "name student_id email section",
        "Student,Universal ID,Student Institutional Email Address,Course Section,Program of Study\n"
        "Zoë Example,0012345,zexample@example.edu,A1,Computer Science",
    ),
    "Colleague": (
        "",
        "name student_id email",
        "Student Name,Student ID,Class Level,Preferred Email\nZoë Example,0012345,Junior,zexample@example.edu",
    ),
    "a registrar with a year as its class": (
        "",
        "name login email section",
        "Semester,Course,Section,Last Name,Preferred/First Name,MI,Andrew ID,Email,College,Class\n"
        "S27,30100,A1,Example,Zoë,,zexample,zexample@example.edu,SCS,3",
    ),
    "a registrar with a waiting list": (
        "",
        "name login student_id email section",
        "Name,Student ID,User ID,Role,Email Address,Sections,Majors,Terms in Attendance\n"
        '"Example, Zoë",0012345,zexample,Student,zexample@example.edu,A1,Physics,5\n'
        '"Sample, Renée",0012346,rsample,Waitlist Student,rsample@example.edu,A1,Physics,3',
    ),
    "ids saved as numbers": ("", "name student_id", "Name,ID\nZoë Example,0012345.0"),
    "a class of years": ("", "name login", "Name,NetID,Class\nZoë Example,zexample,2029"),
    "a class that is a section": ("", "name login section", "Name,NetID,Class\nZoë Example,zexample,A1"),
    "addresses under a header of its own": (
        "",
        "name student_id email",
        "Name,UIN,Advisor,Contact\nZoë Example,0012345,advisor@example.edu,zexample@example.edu",
    ),
    "Gradescope's roster": (
        "",
        "name student_id email section",
        "First Name,Last Name,SID,Email,Role,Section\nZoë,Example,0012345,zexample@example.edu,Student,A1\n"
        "Renée,Sample,,rsample@example.edu,Reader,",
    ),
    "Gradescope's grades": (
        "",
        "name student_id email section",
        "First Name,Last Name,SID,Email,Sections,Total Score,Max Points,Status,Submission ID\n"
        "Zoë,Example,0012345,zexample@example.edu,A1,,10.0,Missing,",
    ),
    "Canvas's class roster": (
        "canvas",
        "name student_id email section",
        "Student Name,Student ID,Student SIS ID,Email,Section Name\nZoë Example,3011,0012345,zexample@example.edu,A1",
    ),
    "Canvas's groups": (
        "canvas",
        "name student_id login section",
        "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
        '"Example, Zoë",3011,0012345,zexample,A1,Team 2,88,',
    ),
    "Canvas's quiz report": (
        "canvas",
        "name student_id section",
        "name,id,sis_id,section,section_id,section_sis_id,submitted,attempt,91: Which?,1.0,score\n"
        "Zoë Example,3011,0012345,A1,52,CS301,2027-01-12 10:00:00 UTC,1,This,1.0,1.0",
    ),
    "Canvas's users": (
        "canvas",
        "name student_id login email",
        "canvas_user_id,user_id,login_id,first_name,last_name,email,status\n"
        "3011,0012345,zexample,Zoë,Example,zexample@example.edu,active\n"
        "3012,0012346,rsample,Renée,Sample,rsample@example.edu,deleted",
    ),
    "Canvas's People page": (
        "canvas",
        "name student_id login section",
        "Name,Login ID,SIS ID,Section,Role,Last Activity\nZoë Example,zexample,0012345,A1,Student,Jan 12\n"
        "Renée Sample,rsample,0012346,A1,TA,Jan 11",
    ),
}


def as_workbook(text):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text)):
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_web_page(text):
    rows = ("".join(f"<td><span>{cell}</span>&nbsp;</td>\n" for cell in row) for row in csv.reader(io.StringIO(text)))
    return f"<!DOCTYPE html>\n<html><body><table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table></html>".encode()


@pytest.mark.parametrize("saved", [str.encode, as_workbook, as_web_page])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_field_comes_from_the_right_column(shape, saved):
    system, fields, text = SHAPES[shape]
    roster = read_file(saved(text))

    assert (roster.system, roster.unreadable, len(roster.skipped)) == (system, [], int("Renée" in text))
    [student] = roster.students
    assert {key: getattr(student, key) for key in LABELS} == {key: ZOE[key] * (key in fields.split()) for key in LABELS}
    assert student.cells.get("ID", "").strip() == "3011" * ("3011" in text)
    assert {*roster.table.titles_read.values(), *roster.table.titles_ignored} == set(roster.table.titles)


def test_a_number_of_ones_own_is_not_sent_to_canvas_as_its_id():
    [student] = read_text("Name,ID,SIS ID\nZoë Example,1,0012345").students

    assert (student.student_id, student.cells) == ("0012345", {})


def test_half_a_name_is_pointed_out():
    roster = read_text("Last Name,Goes by,Login\nExample,Zoë,zexample")

    assert ("Only one part of each name" in roster.notes[0], roster.table.titles_ignored) == (True, ["Goes by"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<html><body>Please sign in</body></html>", "a web page with no table"),
        ("<table>" + "<tr>" * 30_000, "over 20,000 rows"),
        ("<table><tr>" + "<td>" * 3000, "over 2,000 columns"),
    ],
    ids=["no table", "long", "wide"],
)
def test_a_web_page_that_is_no_list_gives_the_cause(text, message):
    with pytest.raises(RosterError, match=message):
        read_text(text)
