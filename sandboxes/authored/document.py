"""A lab's or a scenario's YAML as plain lists, mappings and text, with the line of each."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import yaml
from yaml.reader import Reader, ReaderError

from sandboxes.authored.values import Path
from sandboxes.policy.posture import InputError

MAX_SOURCE_BYTES = 200 * 1024
MAX_PARTS = 10_000  # Keys, values and brackets.
MAX_DEPTH = 10

_SPACING = re.compile(r"^[ \t\xa0]+|(?<=[:-])[\t\xa0]+", re.MULTILINE)
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
# The keys under these are the author's own, such as paths and hosts, and keep their spelling.
_NAMED_BY_AUTHOR = ("secrets", "files", "sites", "pages", "probes")
# Stands for `{{codename}}` until a student is dealt their own. It is a valid part of any host's name or path.
CODENAME = "codename-000"
_CODENAME_PLACE = re.compile(r"\{\{ *codename *\}\}", re.IGNORECASE)
_QUOTE_IT = "if this is text, put it in quotes, or on the lines below a |"


class Problem(NamedTuple):
    path: Path
    line: int | None
    reason: str

    @property
    def key(self) -> str:
        """As in `steps[2].probes[0]`."""
        parts = (f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in self.path)
        return "".join(parts).removeprefix(".") or "file"


class FileError(InputError):
    def __init__(self, found: Iterable[Problem]) -> None:
        self.found = sorted(found, key=lambda problem: problem.line or 0)
        super().__init__({p.key: f"{p.reason} (line {p.line})" if p.line else p.reason for p in self.found})


def _refusal(reason: str, path: Path = (), line: int | None = None) -> FileError:
    return FileError([Problem(path, line, reason)])


def source_text(content: bytes | str) -> str:
    """With no byte order mark, and with plain line ends. Raises FileError."""
    if isinstance(content, bytes):
        _check_size(len(content))
        content = _decoded(content)
    text = content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    _check_size(len(text.encode(errors="replace")))
    return text


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_SOURCE_BYTES:
        raise _refusal(f"the file is over {MAX_SOURCE_BYTES // 1024} KB")


def _decoded(content: bytes) -> str:
    try:
        text: str = Reader(content).prefix(len(content))
    except ReaderError:
        raise _refusal("the file is not plain UTF-8 or UTF-16 text; save it as UTF-8") from None
    return text.removesuffix("\0")


class Document:
    """Every scalar is read as text and left to the lab's fields, so YAML's `no` and `010` hold no surprise."""

    def __init__(self, source: str, attached: str = "") -> None:
        """Raises FileError if it cannot be read to its end. Lesser faults are left in `problems`.

        With `attached`, the documents after the first are read as a list under that key.
        """
        self.problems: list[Problem] = []
        self._lines: dict[Path, int] = {}
        self._path: Path = ()
        self._events = self._checked(_CODENAME_PLACE.sub(CODENAME, as_meant(source_text(source))))
        roots: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                roots.append(self._value(event, (attached, len(roots) - 1) if roots and attached else ()))
        if not roots or (roots[1:] and not attached):
            raise _refusal("the file has several documents between `---` lines; keep one" if roots else "is empty")
        if not isinstance(roots[0], dict):
            raise _refusal("should be lines of `key: value`, with a space after each colon")
        self.values: dict[str, Any] = roots[0]
        self.attached: list[Any] = roots[1:]

    def check_format(self, known: int) -> None:
        """Raises FileError."""
        if (version := self.values.get("format", str(known))) != str(known):
            raise FileError([self.problem(("format",), f"this version reads format {known}, not {version!r:.40}")])

    def problem(self, path: Path, reason: str) -> Problem:
        """A key that is missing has the line of the part that lacks it."""
        lines = (self._lines.get(path[:length]) for length in range(len(path), 0, -1))
        return Problem(path, next(filter(None, lines), None), reason)

    def _checked(self, text: str) -> Iterator[Any]:
        """Aliases and sheer number let a small file cost a great deal."""
        try:
            for count, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
                if isinstance(event, yaml.AliasEvent):
                    raise self._fault(event.start_mark, f"aliases (*name) are not allowed; {_QUOTE_IT}")
                if count > MAX_PARTS:
                    raise self._fault(event.start_mark, f"the file has more than {MAX_PARTS:,} keys and values")
                yield event
        except yaml.MarkedYAMLError as error:
            # An unclosed bracket or quote is noticed lines later, and is reported where it opened.
            opened = error.context_mark if error.context and "block" not in error.context else None
            reason = f"is not valid YAML ({error.problem:.200}); check the indent, and {_QUOTE_IT}"
            raise self._fault(opened or error.problem_mark, reason) from None
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise _refusal(f"has the control character U+{error.character:04X}; delete it", line=line) from None
        except FileError:
            raise
        except (ValueError, OverflowError):
            raise _refusal("has an escape or a version too large for YAML", self._path) from None

    def _fault(self, mark: Any, reason: str) -> FileError:
        return _refusal(reason, self._path, mark.line + 1)

    def _value(self, event: Any, path: Path) -> Any:
        self._path = path
        self._lines.setdefault(path, event.start_mark.line + 1)
        if len(path) > MAX_DEPTH:
            raise self._fault(event.start_mark, "nests too deeply")
        if event.anchor or event.tag:
            raise self._fault(event.start_mark, f"starts with & or !, which YAML would drop; {_QUOTE_IT}")
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(path)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, (*path, place)) for place, item in enumerate(self._children())]
        if _UNSTORABLE.search(event.value):
            raise self._fault(event.start_mark, "has an escape that is not a character")
        return event.value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, path: Path) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for event in self._children():
            if isinstance(event, yaml.CollectionStartEvent):
                raise self._fault(event.start_mark, f"has a bracket where a key should be; {_QUOTE_IT}")
            key = self._value(event, path).strip()
            if not (path and path[-1] in _NAMED_BY_AUTHOR):
                key = re.sub(r"[- ]", "_", key.lower())
            self._path, line = (*path, key), event.start_mark.line + 1
            if key in values:
                self.problems.append(
                    Problem(self._path, line, f"is given twice, first on line {self._lines[self._path]}")
                )
            self._lines.setdefault(self._path, line)
            values.setdefault(key, self._value(next(self._events), (*path, key)))
        return values


def as_meant(text: str) -> str:
    """Text copied from a page or a chat brings a code fence, and tabs or no-break spaces where YAML needs spaces."""
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    return _SPACING.sub(lambda spacing: spacing[0].replace("\t", "  ").replace("\xa0", " "), text)
