"""Finds the flags of a `docker run` line, as people paste one: with comments, variables and broken lines."""

import re
from collections.abc import Iterator

from sandboxes.policy.posture import InputError
from sandboxes.policy.setups.risks import AFTER_IMAGE, HARMLESS, RISKS, SHORT_NAMES, SWITCHES
from sandboxes.policy.setups.setup import Container, Flag

_ENGINE = r"(?:docker|podman|nerdctl)(?:\.exe)?"
MENTION = re.compile(rf"\b{_ENGINE}\s[^\n]{{0,200}}?\b(?:run|create)\b")
_LINE_END = r"[ \t]*(?:\#[^\n]*)?\n"
# Not shlex, which takes a # inside a word for a comment, and would hide the flags after it.
_PIECE = re.compile(
    rf"""(?P<blank>[\\^`]{_LINE_END}(?:[ \t]*\#[^\n]*\n)* | `\#[^`\n]*` | \#[^\n]* | [^\S\n]+)
    | (?P<end>[\n;&|]+)
    | (?P<word>(?:'[^']*' | "(?:\\.|[^"\\])*" | \$\([^)]{{0,200}}\) | `[^`\n]{{0,200}}`
        | \\(?!{_LINE_END}). | [^\s'"\\;&|])+)
    | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_TYPOGRAPHY = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "--", "\u2014": "--"}
)
_OFF = ("false", "0", "f")


def read_command_line(text: str) -> Container:
    """Raises InputError."""
    commands = list(_engine_commands(text))
    runs = [words[words.index(verb) + 1 :] for words in commands if (verb := _run_verb(words))]
    if len(runs) != 1:
        raise InputError({"posture": f"the text has {len(runs)} `docker run` commands; give one"})
    made = (words for words in commands if words[:2] == ["network", "create"] and "--internal" in words)
    return Container(list(_flags(runs[0])), {word for words in made for word in words[2:]})


def _engine_commands(text: str) -> Iterator[list[str]]:
    """The words after `docker`, in each command that has it."""
    commands: list[list[str]] = [[]]
    for piece in _PIECE.finditer(text.translate(_TYPOGRAPHY) + "\n"):
        if piece["stray"]:
            line = piece.string.count("\n", 0, piece.start()) + 1
            raise InputError({"posture": f"line {line} opens a quote that is never closed"})
        if piece["end"] and commands[-1]:
            commands.append([])
        elif word := piece["word"]:
            if word.startswith("-") and not commands[-1] and commands[1:]:  # The line before it lost its backslash.
                commands.pop()
            commands[-1].append(_QUOTED.sub(r"\1\2", word))
    for words in commands:
        if engine := next((word for word in words if re.fullmatch(rf"(.*/)?{_ENGINE}", word)), None):
            yield words[words.index(engine) + 1 :]


def _run_verb(words: list[str]) -> str:
    """Empty for any other command, such as `docker network create` and `docker compose run`."""
    for word in words:
        if word in ("network", "volume", "compose", "exec", "build"):
            break
        if word in ("run", "create"):
            return word
    return ""


def _flags(words: list[str]) -> Iterator[Flag]:
    rest = words[::-1]
    while rest:
        word = rest.pop()
        if word.startswith("--") and word != "--":
            yield from _flag(*word.partition("="), rest)
        elif word.startswith("-") and word != "--":
            yield from _short_flags(word[1:], rest)
        elif rest and (re.fullmatch(r"\$(?!.*(?i:ima?ge?|tag))[^/:]+", word) or word in ("...", "…")):
            yield Flag(word)  # It may stand for more flags.
        else:
            break
    late = (word.partition("=")[0] for word in reversed(rest))
    yield from (Flag(AFTER_IMAGE, name) for name in late if name in RISKS)


def _short_flags(letters: str, rest: list[str]) -> Iterator[Flag]:
    """As in `-it`, `-m512m` and `-itv A:B`."""
    for place, letter in enumerate(letters, 1):
        name, after = SHORT_NAMES.get(letter, f"-{letter}"), letters[place:]
        if name not in SWITCHES or after.startswith("="):
            yield from _flag(name, after, after.removeprefix("="), rest)
            return
        yield Flag(name)


def _flag(name: str, has_value: str, value: str, rest: list[str]) -> Iterator[Flag]:
    name = {"--net": "--network", "--dns-opt": "--dns-option", "--net-alias": "--network-alias"}.get(name, name)
    if name in SWITCHES:
        yield Flag(name, "false" if value.lower() in _OFF else "")
    elif has_value:
        yield Flag(name, value)
    elif name not in RISKS and name not in HARMLESS:
        yield Flag(name, rest.pop() if rest and not rest[-1].startswith("-") else "")
    elif rest:
        yield Flag(name, rest.pop())
    else:
        raise InputError({"posture": f"{name} is the last word, and needs a value"})
