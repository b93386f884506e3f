"""A text file as rows, whatever its encoding, separator and line ends."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from charset_normalizer import from_bytes

from labapp.courses.rosters.headers import find_header
from labapp.courses.rosters.roster import MAX_HEAD_ROWS, RosterError, Row

# On a tie the first wins: a list of one column may hold "Last, First".
_SEPARATORS = "\t;,|:"
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_FILLED_LINE = re.compile(r'[^\s,;|"][^\n]*')
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # Around a list that was copied from a chat.
_END = "\ud800"  # No decoded text holds a lone surrogate.
NOT_A_LIST = "The file is neither text nor an .xlsx workbook. Save it as CSV or .xlsx."


def decoded(content: bytes) -> str:
    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best()
    if match is None:
        raise RosterError(f"{NOT_A_LIST} Text must be UTF-8, UTF-16 or Windows-1252.")
    return str(match)


def with_plain_lines(text: str) -> str:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a\0")
    return _FENCE.sub("", lines)


def separator_of(text: str) -> str | None:
    """The one under which a header names the most columns, which makes a `sep=` line a mere title."""
    starts = islice(_FILLED_LINE.finditer(text), MAX_HEAD_ROWS)
    lines = [text[text.rfind("\n", 0, match.start()) + 1 : match.end()][:4000] for match in starts]

    def known_columns(separator: str) -> int:
        header = find_header(Row(0, next(_reader([line], separator), [])) for line in lines)
        return len(header.columns) if header else 0

    counts = {separator: known_columns(separator) for separator in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def text_rows(text: str, separator: str) -> Iterator[Row]:
    """Leaves out the empty ones."""
    number = 0
    try:
        for number, cells in enumerate(_reader(chain(io.StringIO(text), [_END]), separator), 1):
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise unclosed_quote(number)
            if "".join(cells).strip():
                yield Row(number, cells)
    except csv.Error:
        raise RosterError(f'Row {number + 1}: a cell is far too long, or its quote (") is never closed.') from None


def unclosed_quote(number: int) -> RosterError:
    return RosterError(f'Row {number}: a quote (") opens here and is not closed, so the rows after it run together.')


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
