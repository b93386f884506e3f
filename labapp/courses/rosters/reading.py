"""A class list in any of its shapes, as students. A file's name says nothing of its shape."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from labapp.courses.rosters.addresses import read_addresses
from labapp.courses.rosters.headers import Header, find_header
from labapp.courses.rosters.identity import Identity, Key, identity_of
from labapp.courses.rosters.roster import (
    LABELS,
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_HEAD_ROWS,
    MAX_ROWS,
    TOO_LARGE,
    TOO_LONG,
    LeftOut,
    Roster,
    RosterError,
    Row,
    Student,
    quoted,
)
from labapp.courses.rosters.table import read_table
from labapp.courses.rosters.text import NOT_A_LIST, decoded, separator_of, text_rows, with_plain_lines
from labapp.courses.rosters.workbook import workbook_rows

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"  # Also any workbook that has a password.
_Item = TypeVar("_Item")


def read_file(content: bytes) -> Roster:
    """Raises RosterError."""
    if len(content) > MAX_BYTES:
        raise RosterError(TOO_LARGE)
    if content.startswith(_OLD_EXCEL):
        raise RosterError("This is an old Excel workbook, or one with a password. Save it as CSV or plain .xlsx.")
    if content.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b")):
        raise RosterError(NOT_A_LIST)
    if not content.startswith(b"PK\x03\x04"):
        return read_text(decoded(content))
    rows, notes = workbook_rows(content)
    roster = _read_rows(rows, None)
    return replace(roster, notes=notes + roster.notes)


def read_text(text: str) -> Roster:
    """Raises RosterError."""
    text = with_plain_lines(text)
    if separator := separator_of(text):
        return _read_rows(_bounded(text_rows(text, separator)), separator)
    return _read_rows(_bounded(_lines(text)), None, has_header=False)


def _lines(text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip(' \t,;"') and not re.fullmatch(r'"?sep=."?', line, re.IGNORECASE):
            yield Row(number, [line])


def _bounded(items: Iterable[_Item]) -> list[_Item]:
    taken = list(islice(items, MAX_ROWS + MAX_HEAD_ROWS + 1))
    if len(taken) > MAX_ROWS + MAX_HEAD_ROWS:
        raise RosterError(TOO_LONG)
    return taken


def _read_rows(rows: list[Row], separator: str | None, has_header: bool = True) -> Roster:
    if not rows:
        raise RosterError("The list is empty.")
    if wide := next((row for row in rows if len(row.cells) > MAX_COLUMNS), None):
        raise RosterError(f"Row {wide.number}: it has over {MAX_COLUMNS:,} columns.")
    header = find_header(rows) if has_header else None
    body = [row for row in rows if not header or row.number > header.number]
    has_addresses = any("@" in cell for row in body for cell in row.cells)
    if header and not (has_addresses and _is_a_mere_title(header)):
        roster = read_table(header, body, separator)
    elif has_addresses:
        roster = read_addresses(
            (row.number, "\t".join(row.cells)) for row in (body if _is_first(header, rows) else rows)
        )
    else:
        raise RosterError(
            f"Row {rows[0].number}: {quoted(' '.join(rows[0].cells))} is not a header, and no row holds an e-mail "
            "address. Add a row that names the columns, such as Name, E-mail, Login, Student ID and Section."
        )
    return _finished(roster, header or rows[0])


def _is_a_mere_title(header: Header) -> bool:
    """Such as "Students" or "E-mail", above a list of addresses."""
    return len(header.cells) == 1 and bool(header.columns.keys() & {"name", "email"})


def _is_first(header: Header | None, rows: list[Row]) -> bool:
    return not header or not any("@" in cell for row in rows if row.number < header.number for cell in row.cells)


def _finished(roster: Roster, first: Header | Row) -> Roster:
    if len(roster.students) + len(roster.unreadable) + len(roster.skipped) > MAX_ROWS:
        raise RosterError(TOO_LONG)
    _merge_repeats(roster)
    for rows in (roster.unreadable, roster.skipped):
        rows.sort(key=lambda left: left.row)
    if roster.students:
        return roster
    if left := next(iter(roster.unreadable + roster.skipped), None):
        raise RosterError(f"Row {left.row}: {left.reason} No other row gives a student either.")
    raise RosterError(f"Row {first.number}: no student follows this header.")


def _merge_repeats(roster: Roster) -> None:
    """A later row fills the gaps of an earlier one for the same person. One that contradicts it is unreadable."""
    merged: list[Student] = []
    places: dict[Key, int] = {}
    for student in roster.students:
        identity = identity_of(student, student.cells)
        keys = identity.keys or [("name", identity.name)]
        earlier = {places[key]: key[0] for key in keys if key in places}
        place = min(earlier, default=len(merged))
        if not earlier:
            merged.append(student)
        elif len(earlier) > 1 or _contradicts(identity, merged[place]):
            reason = f"{quoted(str(student))} has the {earlier[place]} of row {merged[place].row}, but differs from it."
            roster.unreadable.append(LeftOut(student.row, reason, student.name, (*identity.identifiers.values(),)))
            continue
        else:
            first = merged[place]
            merged[place] = replace(first, **{key: getattr(first, key) or getattr(student, key) for key in LABELS})
            roster.skipped.append(LeftOut(student.row, f"{quoted(str(student))} repeats row {first.row}."))
        places.update(dict.fromkeys(keys, place))
    roster.students = merged


def _contradicts(identity: Identity, first: Student) -> bool:
    other = identity_of(first, first.cells)
    return bool(identity.differs_in(other)) or identity.has_other_name_than(other)
