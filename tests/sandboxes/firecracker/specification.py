"""Checks a request against Firecracker's own description of its API, which is kept beside the checkout."""

import re
from functools import cache
from pathlib import Path

import yaml

FILE = Path(__file__).resolve().parents[4] / "shared/reference/firecracker-api.yaml"
TYPES = {"object": dict, "string": str, "integer": int, "boolean": bool}


@cache
def _document():
    return yaml.safe_load(FILE.read_text())


def faults_in(method, path, body):
    for template, operations in _document()["paths"].items():
        named = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>\\w+)", template), path)
        if named and (operation := operations.get(method.lower())):
            (schema,) = [each["schema"] for each in operation["parameters"] if each["in"] == "body"]
            differing = [name for name, value in named.groupdict().items() if body.get(name) != value]
            return [*_faults(body, schema, path), *(f"{path}.{name} differs from the path" for name in differing)]
    return [f"there is no {method} {path}"]


def _faults(value, schema, where):
    """Stricter than JSON Schema in one way, as Firecracker is: an unknown field is a fault."""
    if "$ref" in schema:
        schema = _document()["definitions"][schema["$ref"].rpartition("/")[2]]
    if type(value) is not TYPES[schema["type"]]:
        yield f"{where} is not of type {schema['type']}"
    elif value not in schema.get("enum", [value]):
        yield f"{where} is not one of {schema['enum']}"
    elif isinstance(value, int) and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        yield f"{where} is out of range"
    elif isinstance(value, dict):
        yield from (f"{where}.{name} is missing" for name in schema.get("required", []) if name not in value)
        for name, field in value.items():
            if name in schema["properties"]:
                yield from _faults(field, schema["properties"][name], f"{where}.{name}")
            else:
                yield f"{where}.{name} is unknown"
