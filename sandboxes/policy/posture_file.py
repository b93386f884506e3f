"""Postures as YAML files, and as `KEY=VALUE` settings."""

from collections.abc import Iterable

import yaml

from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.presets import PRESETS

FORMAT = 1
MAX_DEPTH = 4
LIST_KEYS = ("read_scope", "write_scope", "allowed_hosts", "allowed_ranges")


def dump_posture(posture: Posture) -> str:
    """Every key is written, so that the file means the same if a preset changes."""
    return yaml.safe_dump({"format": FORMAT} | posture.model_dump(mode="json"), sort_keys=False)


def load_posture(content: bytes | str) -> Posture:
    """Keys that are left out come from the preset named by `base`, or from `open`. Raises InputError."""
    if len(content) > ceilings.POSTURE_FILE_BYTES:
        raise InputError({"posture": f"the file is over {ceilings.POSTURE_FILE_BYTES // 1024} KB"})
    values = _read_mapping(content)
    if (version := values.pop("format", str(FORMAT))) != str(FORMAT):
        raise InputError({"format": f"this version reads format {FORMAT}, not {version}"})
    base = str(values.pop("base", "open")).lower()
    if base not in PRESETS:
        raise InputError({"base": f"should be one of {', '.join(PRESETS)}"})
    return Posture.parse(PRESETS[base].model_dump() | values)


def apply_settings(posture: Posture, settings: Iterable[str]) -> Posture:
    """Applies `KEY=VALUE` settings. A list is written `a,b` or `[a, b]`. Raises InputError."""
    values: dict[str, object] = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError({setting: "should be written KEY=VALUE"})
        values[_key(key)] = _read_mapping(f"{key}: {value}")[_key(key)] if value.startswith("[") else value
    return Posture.parse(posture.model_dump() | {key: _split(key, value) for key, value in values.items()})


def _key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def _split(key: str, value: object) -> object:
    if key in LIST_KEYS and isinstance(value, str):
        return value.replace(",", " ").split()
    return () if key == "denied_patterns" and value == "" else value


def _read_mapping(content: bytes | str) -> dict[str, object]:
    """Every scalar is read as text and left to the posture's fields, so YAML's `no` and `010` hold no surprise."""
    try:
        _refuse_expansion(content)
        root = yaml.compose(content, yaml.BaseLoader)
        if not isinstance(root, yaml.MappingNode):
            raise InputError({"posture": "should be lines of `key: value`"})
        values: dict[str, object] = {}
        for key_node, value_node in root.value:
            key = _key(key_node.value)
            if key in values:
                raise InputError({key: f"is given twice (again on line {key_node.start_mark.line + 1})"})
            values[key] = _split(key, yaml.BaseLoader("").construct_object(value_node, deep=True))
        return values
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError({"posture": f"line {line} is not valid YAML: {error.problem}"}) from None
    except yaml.YAMLError:
        raise InputError({"posture": "is not UTF-8 or UTF-16 text; save it as UTF-8"}) from None


def _refuse_expansion(content: bytes | str) -> None:
    """Aliases and deep nesting let a small file cost a great deal, and no posture needs them."""
    depth = 0
    for event in yaml.parse(content, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent) or depth > MAX_DEPTH:
            raise InputError({"posture": "uses an alias or nests too deeply; write each value out"})
