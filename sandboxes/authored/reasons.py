"""Pydantic's errors, in the words of someone who writes YAML."""

from collections.abc import Callable, Iterator
from operator import itemgetter

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sandboxes.authored.values import Part, Path, guess

_REASONS = {
    "missing": "is missing",
    "string_too_short": "is missing or empty",
    "string_too_long": "is over {max_length:,} characters",
    "string_type": "should be text; put it in quotes if it starts with a bracket or holds a colon",
    "string_pattern_mismatch": "should be letters (a to z), digits and hyphens, such as first-look",
    "too_short": "should list at least {min_length}",
    "too_long": "lists more than {max_length}",
    "tuple_type": "should be a list, with a `- ` before each item",
    "union_tag_not_found": "is missing",
    "union_tag_invalid": "should be one of {expected_tags}",
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type"), "should be lines of `key: value`"),
    **dict.fromkeys(("int_parsing", "int_from_float", "int_type"), "should be a whole number, with no unit"),
    **dict.fromkeys(("float_parsing", "float_type", "finite_number"), "should be a number, such as 2 or 0.5"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "should be true or false"),
}


def faults_of(
    error: ValidationError, path_of: Callable[[ErrorDetails], Path] = itemgetter("loc")
) -> list[tuple[Path, str]]:
    """Each with its path. Pydantic also calls a list too short when its items are bad, which would only mislead."""
    faults = [(tuple(part for part in path_of(each) if part != "[key]"), each) for each in error.errors()]
    parents = {path[:length] for path, _ in faults for length in range(len(path))}
    return [(path, reason_of(each)) for path, each in faults if each["type"] != "too_short" or path not in parents]


def reason_of(error: ErrorDetails) -> str:
    if error["type"] == "extra_forbidden":
        key, known = str(error["loc"][-1]), set(_keys(Part))
        return (
            "does not belong here; check its indent, and the step's kind"
            if key in known
            else f"unknown key{guess(key, known)}"
        )
    if reason := _REASONS.get(error["type"]):
        return reason.format_map(error.get("ctx", {}))
    return error["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _keys(part: type[Part]) -> Iterator[str]:
    yield from (field.alias or name for name, field in part.model_fields.items())
    for narrower in part.__subclasses__():
        yield from _keys(narrower)
