"""An .xlsx file as rows. It is measured before it is parsed, since a small one can unpack to gigabytes."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import openpyxl

from labapp.courses.rosters.headers import find_header
from labapp.courses.rosters.roster import MAX_COLUMNS, MAX_HEAD_ROWS, MAX_ROWS, TOO_LONG, RosterError, Row, quoted

MAX_UNPACKED_MB = 40
MAX_SHEETS = 20
_MAX_TAGS = 2_000_000
_MAX_STYLE_TAGS = 200_000  # Each takes far longer to parse than a cell.
_MAX_CELLS = 3_000_000  # With the gaps between them.
_TOO_BIG = "The workbook is too large once unpacked. Copy the students' columns to a new one, or save it as CSV."

# It warns of each feature that it would lose on saving.
warnings.filterwarnings("ignore", module="openpyxl")


def workbook_rows(content: bytes) -> tuple[list[Row], list[str]]:
    """The filled rows of the sheet that best looks like a class list, and a note if there was a choice."""
    try:
        _measure(content)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        with closing(book):
            return _chosen_rows([sheet for sheet in book.worksheets if sheet.sheet_state == "visible"])
    except RosterError:
        raise
    except Exception:  # zipfile, zlib, the XML parser and openpyxl share no base class.
        raise RosterError("The file is not an .xlsx workbook, or is damaged. Save it again as CSV or .xlsx.") from None


def _measure(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_MB * 1024 * 1024:
            raise RosterError(_TOO_BIG)
        if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
            raise zipfile.BadZipFile  # The other methods unpack without a bound, whatever size is declared.
        tags = {part.filename: _count_tags(archive, part) for part in parts}
    if sum(tags.values()) > _MAX_TAGS or tags.get("xl/styles.xml", 0) > _MAX_STYLE_TAGS:
        raise RosterError(_TOO_BIG)


def _count_tags(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    with archive.open(part) as file:
        # A byte past the declared size finds one that is false, by its checksum.
        return file.read(part.file_size + 1).count(b"<")


def _chosen_rows(sheets: list[Any]) -> tuple[list[Row], list[str]]:
    heads = {sheet: head for sheet in sheets[:MAX_SHEETS] if (head := list(islice(_rows(sheet), MAX_HEAD_ROWS)))}
    if not heads:
        return [], []
    sheet = max(heads, key=lambda sheet: len(header.columns) if (header := find_header(heads[sheet])) else 0)
    rows = list(islice(_rows(sheet), MAX_ROWS + MAX_HEAD_ROWS + 1))
    if len(rows) > MAX_ROWS + MAX_HEAD_ROWS:
        raise RosterError(TOO_LONG)
    return rows, [f"Only the sheet {quoted(sheet.title)} was read."] if len(heads) > 1 else []


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # The declared size is often wrong, either way.
    seen = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        seen += len(cells) or 1
        if seen > _MAX_CELLS:
            raise RosterError(_TOO_BIG)
        if cells and "".join(texts := [_text(cell) for cell in cells[:MAX_COLUMNS]]).strip():
            yield Row(number, texts)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    # The format 00000 shows 123 as 00123, which is the id.
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return str(value)
