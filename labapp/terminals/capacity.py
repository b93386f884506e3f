"""How many terminals there may be. `./lab up` checks the setting too, without Django."""

import os
import re

from sandboxes.policy.posture import InputError

FOR_ONE_USER = 2
SETTING, DEFAULT = "LAB_TERMINALS", 8


def for_one_runner() -> int:
    """Raises InputError."""
    text = os.environ.get(SETTING, "").strip() or str(DEFAULT)
    if not re.fullmatch(r"[0-9]{1,3}", text):
        raise InputError({SETTING: f"{text[:80]!r} is not a whole number from 0 to 999"})
    return int(text)
