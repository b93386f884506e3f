import io
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labapp.courses.rosters.reading import read_file, read_text
from labapp.courses.rosters.roster import LABELS, MAX_BYTES, MAX_ROWS, RosterError

SAMPLES = Path(__file__).with_name("samples")
ZOE = {"name": "Zoë Example", "login": "zexample", "email": "zexample@example.edu", "student_id": "00123"}
RENEE = {"name": "Renée O'Sample", "login": "rosample", "email": "rosample@example.edu", "student_id": "00124"}
PAIR = [(each["name"], each["email"]) for each in (ZOE, RENEE)]
CLEAN = "Name,E-mail\nZoë Example,zexample@example.edu\nRenée O'Sample,rosample@example.edu\n"


def pairs(roster):
    assert not roster.unreadable
    return [(student.name, student.email) for student in roster.students]


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def with_rows(xml):
    """A workbook with one student, and this after them."""
    with (
        zipfile.ZipFile(io.BytesIO(saved(workbook(["Login"], ["zexample"])))) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", xml + b"</sheetData>"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "system", "fields", "sections"),
    [
        ("blackboard.xls", "blackboard", "name login student_id", ["", ""]),
        ("brightspace.csv", "brightspace", "name login email student_id", ["", ""]),
        ("canvas.csv", "canvas", "name login student_id", ["Section A", "Section B"]),
        ("canvas-semicolons.csv", "canvas", "name login student_id", ["Section A", "Section B"]),
        ("moodle.csv", "moodle", "name email", ["Group 1", ""]),
        ("typed-in-a-spreadsheet.csv", "", "name email", ["A", "B"]),
    ],
)
def test_each_sample_holds_the_same_two_students(name, system, fields, sections):
    roster = read_file((SAMPLES / name).read_bytes())

    assert (roster.system, roster.unreadable) == (system, [])
    assert [{key: getattr(student, key) for key in LABELS} for student in roster.students] == [
        {key: value if key in fields.split() else "" for key, value in person.items()} | {"section": section}
        for person, section in zip((ZOE, RENEE), sections, strict=True)
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("separator", "line_end"), [(",", "\n"), (";", "\r\n"), ("\t", "\r"), ("|", "\n")])
def test_encodings_separators_and_line_ends(encoding, separator, line_end):
    assert pairs(read_file(CLEAN.replace(",", separator).replace("\n", line_end).encode(encoding))) == PAIR


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Students\nName,Sandboxing\nQuestions to staff@example.edu\n,,\n\n" + CLEAN + ",,\n\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN + CLEAN,
        CLEAN.replace("Name,E-mail", " STUDENT NAME , Email Address (university) "),
        CLEAN.replace("E-mail", "Contact"),
        CLEAN.replace("Zoë Example", '"Example, Zoe\u0308"').replace(",ros", ", mailto:ROS"),
        CLEAN.replace("Zoë Example,", "Zoë\xa0 Example\u200b,"),
        *(
            f"{header}\nZoë,Example,zexample@example.edu\nRenée,O'Sample,rosample@example.edu"
            for header in (
                "Vorname,Nachname,E-Mail-Adresse",
                "Prénom,Nom,Adresse de courriel",
                "Nombre,Apellido(s),Dirección de correo",
                "Name,Surname,email",
            )
        ),
        "Zoë Example <zexample@example.edu>, Renée O'Sample <rosample@example.edu>",
        'To: "Example, Zoë" <ZExample@example.edu>; O\'Sample, Renée <rosample@example.edu>;',
        "Zoë Example\tzexample@example.edu\nrosample@example.edu, Renée O'Sample",
        "Students\nZoë Example (zexample@example.edu)\n\nRenée O'Sample<rosample@example.edu>",
    ],
)
def test_lists_as_people_write_them(text):
    assert pairs(read_text(text)) == PAIR


def test_bare_addresses_and_those_that_are_not():
    roster = read_text(
        "a@example.edu, b@example.edu;c@example.edu d@example.edu\ne.example.edu, f@example\nA@example.edu"
    )

    assert [student.email for student in roster.students] == [f"{letter}@example.edu" for letter in "abcd"]
    assert [(left.row, left.reason) for left in roster.unreadable] == [
        (2, "“e.example.edu” is not an e-mail address."),
        (2, "“f@example” is not an e-mail address."),
    ]
    assert [left.row for left in roster.skipped] == [3]


def test_cells_with_no_header_are_not_guessed_at():
    roster = read_text("Example,Zoë,zexample@example.edu,A")

    assert pairs(roster) == [("", "zexample@example.edu")]
    assert "no header row" in roster.notes[0]


def test_google_classroom_has_rows_for_dates_and_points():
    head = 'Last Name,First Name,Email Address,Overall grade,Quiz 1\nDate,,,,"Sep 5, 2026"\nPoints,,,,10\n'
    roster = read_text(head + "Example,Zoë,zexample@example.edu,90%,9\n")

    assert (roster.system, pairs(roster)) == ("classroom", PAIR[:1])


@pytest.mark.parametrize(
    ("cell", "name"),
    [("Example, Zoë", "Zoë Example"), ("Example, Zoë, Jr.", "Zoë Example, Jr."), ("Zoë Example, Jr.",) * 2],
)
def test_a_list_of_names_alone(cell, name):
    assert pairs(read_text(f"Name\n{cell}")) == [(name, "")]


def test_only_canvas_has_canvas_ids():
    [typed] = read_text("Student,ID,Section\nZoë Example,7,A").students
    [canvas] = read_text("LastName,FirstName,ID,SIS Login ID,Section\nExample,Zoë,7,zexample,A").students

    assert (typed.student_id, typed.cells) == ("7", {})
    assert (canvas.name, canvas.student_id, canvas.cells["ID"]) == ("Zoë Example", "", "7")


def test_staff_and_repeats_are_skipped():
    rows = ["s1,,Learner", "t1,,Instructor", "t2,,Student Assistant", "S1,s1@example.edu,", "s2,,Student"]
    roster = read_text("\n".join(["Username,Email,Role", *rows]))

    assert [(student.login, student.email) for student in roster.students] == [("s1", "s1@example.edu"), ("s2", "")]
    assert [left.row for left in roster.skipped] == [3, 4, 5]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,Student 2,s2.example.edu,", "“s2.example.edu” is not an e-mail address"),
        (",Student 2,,", "has no login, e-mail or student id"),
        ("2,Student 2,s1@example.edu,", "has the e-mail of row 3"),
        ("1.23E+11,Student 2,,", "has rounded an id"),
        ("2,Example, Zoë,s2@example.edu,Student", "more cells than the header"),
        (f"2,{'x' * 201},,", "name is over 200 characters"),
        ("2,Student\0 2,,", "control character"),
        ("2,Student 2,,Visitor", "role “Visitor” is not known"),
        ("1 student in all", "is not a login or a student id"),
    ],
)
def test_an_unreadable_row_is_named_with_its_cause(row, cause):
    roster = read_text(f"ID,Name,Email,Role\n\n1,Student 1,s1@example.edu,\n{row}\n")

    assert [student.name for student in roster.students] == ["Student 1"]
    assert [(left.row, cause in left.reason) for left in roster.unreadable] == [(4, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "The list is empty"),
        (b"\nName,Email\n", "Row 2: no student follows"),
        (b"Colour,Size\nred,3\n", "Row 1: “Colour,Size” is not a header"),
        (b"Name,Email\nStudent 1,nothing\n", "Row 2: “nothing” is not an e-mail address"),
        (b'Name,Login\nStudent 1,s1\n"Student 2,s2\nStudent 3,s3\n', "Row 3: a quote"),
        (b'Name,Login\n"Student 1,s1\n"Student 2",s2\n', "Row 2: a quote"),
        (b"Name,Login\nStudent 1," + b"x" * 200_000, "Row 2: a cell is far too long"),
        (b"Name,Login\n" + b"x," * 3000, "Row 2: it has over 2,000 columns"),
        (b"Name\n" + b"a,jr," * 26_000, "Row 2: The name is over 200 characters"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old Excel workbook"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"%PDF-1.7", "neither text nor"),
        (b"x" * (MAX_BYTES + 1), "over 5 MB"),
        (b"s@example.edu," * (MAX_ROWS + 1), "over 20,000 rows"),
        (b"Login\n" + b"s\n" * 1_000_000, "over 20,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_gives_the_cause(content, message):
    with pytest.raises(RosterError, match=message):
        read_file(content)


def test_the_limit_counts_neither_the_header_nor_empty_rows():
    text = "A title\nLogin\n" + "".join(f"s{number}\n\n" for number in range(MAX_ROWS))

    assert len(read_text(text).students) == MAX_ROWS
    with pytest.raises(RosterError, match="over 20,000 rows"):
        read_text(text + "another")


def test_a_workbook_keeps_ids_as_they_are_shown():
    book = workbook(["Sandboxing"], [], ["Name", "Student ID", "Section"], ["A", 123, 1], ["B", "00124"], ["C", 125.0])
    book.active["B4"].number_format = "00000"
    book.active["F5"] = "A remark with no header"
    book.create_sheet("Notes", 0).append(["Nothing here"])
    roster = read_file(saved(book))

    assert [(student.row, student.student_id, student.section) for student in roster.students] == [
        (4, "00123", "1"),
        (5, "00124", ""),
        (6, "125", ""),
    ]
    assert roster.notes == ["Only the sheet “Sheet” was read."]


@pytest.mark.parametrize(
    ("piece", "times"),
    [
        (b" ", 41 * 1024 * 1024),
        (b"<row/>", 2_000_000),
        (b'<row r="999999999999"><c><v>1</v></c></row>', 1),
        (b'<row><c r="XFD3"/></row>', 10_000),
    ],
    ids=["bytes", "tags", "far down", "far right"],
)
def test_a_small_workbook_that_unpacks_to_a_huge_one_is_refused(piece, times):
    assert len(read_file(with_rows(b"<row/>")).students) == 1
    with pytest.raises(RosterError, match="too large once unpacked"):
        read_file(with_rows(piece * times))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*',;\t\n\r"<>@ #\0\x85é', "Name", "Email", "SIS Login ID", "ID", "a@b.c"]), max_size=25)
)
def test_any_text_gives_students_or_a_reason(pieces):
    with suppress(RosterError):
        roster = read_file("".join(pieces).encode())
        assert roster.students
        assert all(str(student) for student in roster.students)
        assert "\\x00" not in repr(roster)
