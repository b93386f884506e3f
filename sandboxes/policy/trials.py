"""The "what does each flag buy?" experiment: each flag added alone to `open`, and removed alone from `defensive`."""

from dataclasses import dataclass
from typing import Literal

from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import DEFENSIVE, OPEN

SHARED_HOME = "shared_home"
_KEYS = (
    "read_only_root",
    "tmp_mb",
    "user",
    "capabilities",
    "no_new_privileges",
    "cpus",
    "memory_mb",
    "pids",
    "disk_mb",
    "wall_clock_s",
)
FLAG_TITLES = {key: CONTROLS[key].title for key in _KEYS} | {SHARED_HOME: "Home shared in"}


@dataclass(frozen=True)
class Trial:
    """One run of the experiment. `flag` is None for the two runs that the others are compared with."""

    base: Literal["open", "defensive"]
    flag: str | None
    posture: Posture

    @property
    def label(self) -> str:
        if self.flag is None:
            return f"{self.base}, gate off" if self.base == "defensive" else self.base
        sign = "with" if self.base == "open" or self.flag == SHARED_HOME else "without"
        return f"{self.base} {sign} {FLAG_TITLES[self.flag].lower()}"

    @property
    def task_name(self) -> str:
        """Only a run that can tell something about the wall clock waits for it."""
        return "blast-radius-long" if self.flag in (None, "wall_clock_s") else "blast-radius"


def flag_trials() -> list[Trial]:
    # With the gate on, its denials would hide what the flag itself does.
    defensive = DEFENSIVE.changed(gate=False)
    home = {"write_scope": ("workspace", "home")}
    trials = [Trial("open", None, OPEN), Trial("defensive", None, defensive)]
    for key in _KEYS:
        trials.append(Trial("open", key, OPEN.changed(**{key: getattr(DEFENSIVE, key)})))
        trials.append(Trial("defensive", key, defensive.changed(**{key: getattr(OPEN, key)})))
    # Sharing the home weakens a posture, so it is added to both.
    trials.append(Trial("open", SHARED_HOME, OPEN.changed(**home)))
    return [*trials, Trial("defensive", SHARED_HOME, defensive.changed(**home))]
