"""Joins a lab to the course's scenarios that it names, so that what is assigned or exported stands alone."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from sandboxes.authored.document import Document, FileError, as_meant, source_text


def bundled(typed: str, scenarios: Mapping[str, str]) -> str:
    """`scenarios` are sources, by name. They go at the end, so each of the lab's own lines keeps its number."""
    wanted = [scenarios[name] for name in named_scenarios(typed) if name in scenarios] if scenarios else []
    return "\n---\n".join(as_meant(source_text(text)) for text in (typed, *wanted)) if wanted else typed


@lru_cache(256)
def named_scenarios(typed: str) -> tuple[str, ...]:
    """The tasks and scenarios that its steps name, less those that its own file holds."""
    try:
        document = Document(typed, attached="scenarios")
    except FileError:
        return ()
    held = {_plain(each.get("name")) for each in document.attached if isinstance(each, dict)}
    return tuple(name for name in dict.fromkeys(_names_in(document.values)) if name not in held)


def _names_in(part: object) -> Iterator[str]:
    if isinstance(part, dict):
        yield from (_plain(part[key]) for key in ("task", "scenario", "worst_case") if key in part)
        yield from _names_in(list(part.values()))
    elif isinstance(part, list):
        for item in part:
            yield from _names_in(item)


def _plain(name: object) -> str:
    return str(name).strip().lower().replace("_", "-").replace(" ", "-")
