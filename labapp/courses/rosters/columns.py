"""What a column's cells say of it, where its header says too little."""

import re
from collections import Counter
from dataclasses import replace

from labapp.courses.rosters.fields import is_address
from labapp.courses.rosters.headers import plain
from labapp.courses.rosters.roster import MAX_COLUMNS, MAX_HEAD_ROWS, Row, Table

_YEAR_OF_STUDY = re.compile(
    r"fresh(man)?|sophomore|junior|senior|(under)?graduate|fr|so|jr|sr|(first|second|third|fourth)year|20[2-9]\d"
)
_SOMEONE_ELSE = re.compile(r"advis|instruct|teach|tutor|supervis|parent|guardian|emergency")


def checked_against_cells(table: Table) -> Table:
    """A "Class" of years of study is no section, and addresses are addresses under any header."""
    columns, rows = dict(table.columns), table.rows[:MAX_HEAD_ROWS]
    if "section" in columns and plain(table.headers[columns["section"]]) == "class":
        cells = [cell for row in rows if (cell := plain(row.cell(columns["section"])))]
        if 2 * sum(bool(_YEAR_OF_STUDY.fullmatch(cell)) for cell in cells) > len(cells):
            del columns["section"]
    for index, header in enumerate(table.headers):
        if "email" in columns or index in columns.values() or _SOMEONE_ELSE.search(header.lower()):
            continue
        cells = [row.cell(index) for row in rows if row.cell(index).strip()]
        # One address on many rows is not a student's.
        if 2 * len(set(filter(is_address, cells))) > len(cells):
            columns["email"] = index
    return replace(table, columns=columns)


def unlabelled_table(rows: list[Row], separator: str | None) -> Table | None:
    """Rows of one width, under headers that are not known or under none. None for a mere list of addresses."""
    head = rows[:MAX_HEAD_ROWS]
    if not head:
        return None
    [(width, _)] = Counter(len(row.cells) for row in reversed(head)).most_common(1)
    counts = [sum(cell.count("@") for cell in row.cells) for row in head]
    if not (3 if any(counts) else 2) <= width <= MAX_COLUMNS or any("<" in cell for row in head for cell in row.cells):
        return None
    first = next((row for row in head if sum(bool(cell.strip()) for cell in row.cells) > 1), head[0])
    body = [row for row in rows if row.number >= first.number]
    if any(count for row, count in zip(head, counts, strict=True) if row.number < first.number):
        return None
    if len(body) > 1 and not any("@" in cell or cell.strip().isdigit() for cell in first.cells):
        table = Table([first.cell(index) for index in range(width)], body[1:], separator, {})
    elif max(counts) <= 1:
        table = Table([""] * width, body, separator, {})
    else:
        return None
    table = checked_against_cells(table)
    return table if table.columns or not any(counts) else None
