"""A class list in any of its shapes, as students. A file's name says nothing of its shape."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from labapp.courses.rosters.addresses import NO_HEADER_NOTE, read_addresses
from labapp.courses.rosters.columns import checked_against_cells, unlabelled_table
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
    Table,
    quoted,
)
from labapp.courses.rosters.systems import system_of
from labapp.courses.rosters.table import read_table
from labapp.courses.rosters.text import NOT_A_LIST, decoded, separator_of, text_rows, with_plain_lines
from labapp.courses.rosters.web_page import is_web_page, web_page_rows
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
    # PostgreSQL cannot store a NUL. A cell with this other control character is refused just the same.
    text = with_plain_lines(text).replace("\0", "\x01")
    if is_web_page(text):
        return _read_rows(_bounded(web_page_rows(text)), None)
    if separator := separator_of(text):
        return _read_rows(_bounded(text_rows(text, separator)), separator)
    lines = _bounded(_lines(text))
    for separator in "\t;,":
        with suppress(RosterError):  # A stray quote does no harm in a list of addresses.
            if table := unlabelled_table(_bounded(text_rows(text, separator)), separator):
                break
    else:
        return _read_addresses(lines)
    return _read_unlabelled(table, lines[0])


def read_again(roster: Roster, table: Table) -> Roster:
    """With the columns that the instructor chose. It may hold no student."""
    again = read_table(table, roster.system)
    _merge_repeats(again)
    return again


def _lines(text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip(' \t,;"') and not re.fullmatch(r'"?sep=."?', line, re.IGNORECASE):
            yield Row(number, [line])


def _bounded(items: Iterable[_Item]) -> list[_Item]:
    taken = list(islice(items, MAX_ROWS + MAX_HEAD_ROWS + 1))
    if len(taken) > MAX_ROWS + MAX_HEAD_ROWS:
        raise RosterError(TOO_LONG)
    return taken


def _read_rows(rows: list[Row], separator: str | None) -> Roster:
    if wide := next((row for row in rows if len(row.cells) > MAX_COLUMNS), None):
        raise RosterError(f"Row {wide.number}: it has over {MAX_COLUMNS:,} columns.")
    if not (header := find_header(rows)):
        table = unlabelled_table(rows, separator)
        return _read_unlabelled(table, rows[0]) if table else _read_addresses(rows)
    body = [row for row in rows if row.number > header.number]
    if _is_a_mere_title(header) and _has_addresses(body):
        return _read_addresses(rows if _has_addresses(row for row in rows if row.number < header.number) else body)
    table = checked_against_cells(Table(header.cells, body, separator, header.columns))
    return _finished(read_table(table, system_of(table)), header)


def _read_unlabelled(table: Table, first: Row) -> Roster:
    """Addresses are the only cells that say what they are. The instructor can name the other columns."""
    if not table.columns:
        raise RosterError(_no_header(first), Roster(table=table))
    roster = read_table(table, "")
    roster.notes.append(NO_HEADER_NOTE)
    return _finished(roster, first)


def _read_addresses(rows: list[Row]) -> Roster:
    if not rows:
        raise RosterError("The list is empty.")
    if not _has_addresses(rows):
        raise RosterError(_no_header(rows[0]))
    return _finished(read_addresses((row.number, "\t".join(row.cells)) for row in rows), rows[0])


def _no_header(first: Row) -> str:
    return (
        f"Row {first.number}: {quoted(' '.join(first.cells))} is not a header, and no row holds an e-mail "
        "address. Add a row that names the columns, such as Name, E-mail, Login, Student ID and Section."
    )


def _has_addresses(rows: Iterable[Row]) -> bool:
    return any("@" in cell for row in rows for cell in row.cells)


def _is_a_mere_title(header: Header) -> bool:
    """Such as "Students" or "E-mail", above a list of addresses."""
    return len(header.cells) == 1 and bool(header.columns.keys() & {"name", "email"})


def _finished(roster: Roster, first: Header | Row) -> Roster:
    if len(roster.students) + len(roster.unreadable) + len(roster.skipped) > MAX_ROWS:
        raise RosterError(TOO_LONG)
    _merge_repeats(roster)
    if roster.students:
        return roster
    if left := next(iter(roster.unreadable + roster.skipped), None):
        raise RosterError(f"Row {left.row}: {left.reason} No other row gives a student either.", roster)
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
    for rows in (roster.unreadable, roster.skipped):
        rows.sort(key=lambda left: left.row)


def _contradicts(identity: Identity, first: Student) -> bool:
    other = identity_of(first, first.cells)
    return bool(identity.differs_in(other)) or identity.has_other_name_than(other)
