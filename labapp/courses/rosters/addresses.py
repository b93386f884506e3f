"""The students in a list with no header: addresses as a mail program or a person writes them."""

import re
from collections.abc import Iterable, Iterator

from labapp.courses.rosters.fields import CellError, address, checked, spoken_name, tidy
from labapp.courses.rosters.roster import MAX_ROWS, TOO_LONG, LeftOut, Roster, RosterError, Student, quoted

_ITEM = re.compile(r'(?:"[^"]{0,300}"|[^,;\t])++')
_MAIL_FIELD = re.compile(r"^\s*(to|cc|bcc):", re.IGNORECASE)
NO_HEADER_NOTE = "With no header row that is known, such as Name, E-mail, Section, only the addresses were read."


def read_addresses(lines: Iterable[tuple[int, str]]) -> Roster:
    roster = Roster()
    for number, line in lines:
        if line.count("@") > 2 * MAX_ROWS:  # A mail program may give an address as its own name.
            raise RosterError(TOO_LONG)
        items = _items(line)
        others = [item for item in items if "@" not in item]
        if len(items) - len(others) == 1 and "<" not in line:
            if len(others) > 1:
                items, roster.notes = [item for item in items if "@" in item], [NO_HEADER_NOTE]
            elif others and _may_be_name(others[0]):
                items = [" ".join(items)]
        for name, email in _entries(items):
            _add(roster, number, name, email)
    return roster


def _items(line: str) -> list[str]:
    """Split at commas, semicolons and tabs, but for the comma in `Last, First <address>`."""
    items: list[str] = []
    for count, match in enumerate(_ITEM.finditer(line := _MAIL_FIELD.sub("", line))):
        if count > 3 * MAX_ROWS:
            raise RosterError(TOO_LONG)
        item, follows_comma = tidy(match[0]), line[match.start() - 1] == ","
        if items and follows_comma and "<" in item[1:] and "@" in item and _may_be_name(items[-1]):
            items[-1] += f", {item}"
        elif item.strip('"'):
            items.append(item)
    return items


def _may_be_name(text: str) -> bool:
    """Rather than an address that lost its @."""
    return "@" not in text and any(map(str.isalpha, text)) and (" " in text or not text.islower())


def _entries(items: list[str]) -> Iterator[tuple[str, str]]:
    """Each name with its address. Text that holds none comes back as a bad address."""
    for item in items:
        words = item.replace("<", " <").split()
        places = [index for index, word in enumerate(words) if "@" in word]
        if not places:
            yield "", item
        for start, place in zip([-1, *places], places, strict=False):
            after = words[place + 1 :] if place == places[-1] else []
            name = " ".join([*words[start + 1 : place], *after])
            yield name.strip("\"'()<> "), words[place].lstrip("\"'(<").rstrip("\"')>.")


def _add(roster: Roster, number: int, name: str, email: str) -> None:
    if len(roster.students) + len(roster.unreadable) >= MAX_ROWS:
        raise RosterError(TOO_LONG)
    try:
        if "@" not in email:
            raise CellError(f"{quoted(email)} is not an e-mail address.")
        roster.students.append(checked(Student(number, name=spoken_name(name), email=address(email))))
    except CellError as error:
        clues = tuple(text for text in (spoken_name(name), email) if 0 < len(text) < 300 and text.isprintable())
        roster.unreadable.append(LeftOut(number, str(error), clues=clues))
