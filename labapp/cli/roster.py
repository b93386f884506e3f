"""`./lab roster`, which needs no data folder and changes nothing."""

from pathlib import Path

from rich import box
from rich.table import Table

from labapp.cli.console import inert, out, print_json, progress
from labapp.courses.rosters.reading import read_file
from labapp.courses.rosters.roster import COLUMN_LABELS, LABELS, MAX_BYTES, Roster, RosterError
from labapp.courses.rosters.systems import SYSTEMS
from sandboxes.policy.posture import InputError


def show_roster(path: Path, as_json: bool) -> None:
    roster = _read(path)
    students = [{key: getattr(student, key) for key in LABELS} for student in roster.students]
    left_out = {"unreadable": roster.unreadable, "skipped": roster.skipped}
    read, ignored = (roster.table.titles_read, roster.table.titles_ignored) if roster.table else ({}, [])
    for note in roster.notes:
        progress(note)
    for kind, rows in left_out.items():
        for left in rows:
            progress(inert(f"{kind}: row {left.row}: {left.reason}"))
    if as_json:
        reasons = {kind: [{"row": left.row, "reason": left.reason} for left in rows] for kind, rows in left_out.items()}
        columns = {"columns": read, "ignored_columns": ignored}
        print_json({"system": roster.system, "students": students, **reasons, **columns})
        return
    table = Table(box=box.SIMPLE_HEAD)
    for label in LABELS.values():
        table.add_column(label.capitalize(), overflow="fold")
    for student in students:
        table.add_row(*map(inert, student.values()))
    out.print(table)
    for key, title in read.items():
        out.print(inert(f"{COLUMN_LABELS[key].capitalize()}: from the column “{title}”"))
    if ignored:
        out.print(inert(f"Ignored: {', '.join(f'“{title}”' for title in ignored)}"))
    source = f", from {SYSTEMS[roster.system].title}" if roster.system else ""
    out.print(f"{len(students):,} student{'' if len(students) == 1 else 's'}{source}.")


def _read(path: Path) -> Roster:
    try:
        with path.open("rb") as file:
            return read_file(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise InputError({"file": f"cannot read {path}: {error.strerror}"}) from None
    except RosterError as error:
        raise InputError({"file": str(error)}) from None
