"""Postures as YAML files, and as `KEY=VALUE` settings."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml
from yaml.reader import Reader, ReaderError

from sandboxes.policy import ceilings
from sandboxes.policy.posture import MAX_ITEM_CHARS, InputError, Posture
from sandboxes.policy.presets import PRESETS

FORMAT = 1
MAX_PARTS = 500  # Keys, values and brackets. A posture with every list full has under half as many.
WORD_LIST_KEYS = ("read_scope", "write_scope", "allowed_hosts", "allowed_ranges")
FILE_KEYS = (*Posture.model_fields, "base", "format")

_NOTHING = ("", "~", "null", "none")
_CODE_FENCE = re.compile(r"^```\w*\s*?$", re.MULTILINE)
_COMMA_OUTSIDE_A_COUNT = re.compile(r",(?!\d*\})")


def dump_posture(posture: Posture) -> str:
    """Every key is written, so that the file means the same if a preset changes."""
    return yaml.safe_dump({"format": FORMAT} | posture.model_dump(mode="json"), sort_keys=False)


def load_posture(content: bytes | str) -> Posture:
    """Keys that are left out come from the preset named by `base`, or from `open`. Raises InputError."""
    values = _read_mapping(posture_text(content))
    if (version := values.pop("format", str(FORMAT))) != str(FORMAT):
        raise InputError({"format": f"this version reads format {FORMAT}, not {_echoed(str(version))}"})
    base = str(values.pop("base", "open")).strip().lower()
    if base not in PRESETS:
        raise InputError({"base": f"should be one of {', '.join(PRESETS)}, not '{_echoed(base)}'"})
    return Posture.parse(PRESETS[base].model_dump() | values)


def posture_text(content: bytes | str) -> str:
    """A file's text, decoded by YAML's own rule. Raises InputError."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    if len(data) > ceilings.POSTURE_FILE_BYTES:
        raise InputError({"posture": f"the file is over {ceilings.POSTURE_FILE_BYTES // 1024} KB"})
    try:
        text: str = Reader(data).prefix(len(data))
    except ReaderError:
        raise InputError({"posture": "the file is not plain UTF-8 or UTF-16 text; save it as UTF-8"}) from None
    return text.removesuffix("\0").removeprefix("\ufeff")


def as_typed(text: str) -> str:
    """Text copied from a page or a chat brings tabs, no-break spaces and a code fence. None can be part of a value."""
    return _CODE_FENCE.sub("", text).replace("\t", "  ").replace("\N{NO-BREAK SPACE}", " ")


def apply_settings(posture: Posture, settings: Iterable[str]) -> Posture:
    """Applies `KEY=VALUE` settings. A list is written `a,b` or `[a, b]`. Raises InputError."""
    values: dict[str, object] = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError({_echoed(setting): "should be written KEY=VALUE"})
        key = _known_key(name, tuple(Posture.model_fields))
        is_list = value.lstrip().startswith("[")
        values[key] = _read_mapping(posture_text(f"{key}: {value}"))[key] if is_list else _scalar(key, value)
    return Posture.parse(posture.model_dump() | values)


def _echoed(typed: str) -> str:
    """What was typed, short and safe for a message. A character that cannot be seen is spelled out."""
    return repr(typed[:MAX_ITEM_CHARS])[1:-1]


def _known_key(name: str, keys: tuple[str, ...]) -> str:
    key = re.sub(r"[- ]", "_", _echoed(name.strip().lower()))
    if key in keys:
        return key
    guesses = "".join(f" (did you mean {guess}?)" for guess in difflib.get_close_matches(key, keys, n=1))
    raise InputError({key or "posture": f"unknown key{guesses}; the keys are {', '.join(keys)}"})


def _read_mapping(text: str) -> dict[str, object]:
    """Every scalar is read as text and left to the posture's fields, so YAML's `no` and `010` hold no surprise."""
    _check_syntax(text := as_typed(text))
    roots = [root for root in yaml.compose_all(text, yaml.BaseLoader) if root.value]
    if not roots:
        raise InputError({"posture": "the file is empty"})
    if len(roots) > 1:
        raise InputError({"posture": f"the file has {len(roots)} documents between `---` lines; keep one"})
    if not isinstance(roots[0], yaml.MappingNode):
        raise InputError({"posture": "should be lines of `key: value`, with a space after each colon"})
    values: dict[str, object] = {}
    for key_node, value_node in roots[0].value:
        line = key_node.start_mark.line + 1
        if not isinstance(key_node, yaml.ScalarNode):
            raise InputError({"posture": f"line {line} should start with a key"})
        key = _known_key(key_node.value, FILE_KEYS)
        if key in values:
            raise InputError({key: f"is given twice (again on line {line})"})
        values[key] = _value(key, value_node)
    return values


def _check_syntax(text: str) -> None:
    """Aliases, nesting and sheer number let a small file cost a great deal, and no posture needs them."""
    depth = 0
    for count, event in enumerate(_events(text)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise _fault(text, event.start_mark, "has a value that starts with *, which YAML reads as an alias")
        if depth > 2:
            raise _fault(text, event.start_mark, "nests too deeply")
        if count > MAX_PARTS:
            raise _fault(text, event.start_mark, f"passes the limit of {MAX_PARTS} keys and values in one file")


def _events(text: str) -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        # An unclosed bracket or quote is noticed lines later, and is reported where it opened.
        opened = error.context_mark if error.context and "block" not in error.context else None
        raise _fault(
            text, opened or error.problem_mark, f"is not valid YAML ({error.problem:.{MAX_ITEM_CHARS}})"
        ) from None
    except (ValueError, OverflowError):
        raise InputError({"posture": "the file has an escape or a version too large for YAML"}) from None


def _fault(text: str, mark: Any, reason: str) -> InputError:
    """Names the last key that starts a line, at or before the mark."""
    starts = [re.split(r"\W", row.strip().lower())[0] for row in text.splitlines()[: mark.line + 1]]
    key = next((start for start in reversed(starts) if start in FILE_KEYS), "posture")
    advice = "put each pattern in single quotes" if key == "denied_patterns" else "write one `key: value` to a line"
    return InputError({key: f"line {mark.line + 1} {reason}; {advice}"})


def _value(key: str, node: yaml.Node) -> object:
    if isinstance(node, yaml.ScalarNode):
        return _scalar(key, node.value)
    if isinstance(node, yaml.MappingNode):
        raise InputError({key: "should be a value or a list, with no keys of its own"})
    items = [item.value for item in node.value]
    return _patterns(items) if key == "denied_patterns" else items


def _scalar(key: str, text: str) -> object:
    text = text.strip()
    if key not in (*WORD_LIST_KEYS, "denied_patterns"):
        return "none" if text == "~" else text
    if text.lower() in _NOTHING:
        return ()
    if key in WORD_LIST_KEYS:
        return re.findall(r"[^\s,;]+", text)
    if _COMMA_OUTSIDE_A_COUNT.search(text):
        raise InputError({key: "has a comma, so it could be one pattern or several; write ['one', 'two'] or ['o,ne']"})
    return _patterns([line for line in text.splitlines() if line.strip()])


def _patterns(patterns: list[str]) -> list[str]:
    """A word processor's quotes would become part of the pattern, which would then never match."""
    if any(pattern.startswith(("\u2018", "\u201c", "\u201e")) for pattern in patterns):
        raise InputError({"denied_patterns": "has curly quotes; use straight single quotes"})
    return patterns
