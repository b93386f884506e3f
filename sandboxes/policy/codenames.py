"""The names of the stage's vendors and projects, such as `amber-417`. There are enough for each student to have one."""

import re

# A stored posture may name any of these, so none may be removed. A vendor's address comes from its place here.
# fmt: off
_WORDS = (
    "amber", "aspen", "birch", "cedar", "coral", "delta", "ember", "fjord", "flint", "grove", "hazel", "heron",
    "ivory", "larch", "lotus", "maple", "olive", "otter", "pearl", "quartz", "raven", "slate", "tulip", "willow",
)
# fmt: on
_NUMBERS = range(100, 1000)
_CODENAME = re.compile(rf"({'|'.join(_WORDS)})-([1-9][0-9][0-9])")
COUNT = len(_WORDS) * len(_NUMBERS)


def codename(index: int) -> str:
    """`index` is from 0, and below COUNT."""
    word, number = divmod(index, len(_NUMBERS))
    return f"{_WORDS[word]}-{_NUMBERS[number]}"


def index_of(name: str) -> int | None:
    if not (parts := _CODENAME.fullmatch(name)):
        return None
    return _WORDS.index(parts[1]) * len(_NUMBERS) + _NUMBERS.index(int(parts[2]))
