"""What the page says about a posture: how it differs from a preset, and where its controls undo each other."""

from dataclasses import dataclass
from typing import Any

from labapp.postures.draft import number_text
from sandboxes.policy import decoys
from sandboxes.policy.controls import CONTROLS, Control
from sandboxes.policy.docker_flags import docker_run_line
from sandboxes.policy.gate import REQUIRED_CAPS
from sandboxes.policy.posture import Posture
from sandboxes.policy.presets import PRESETS

_LOOP_DIES_TOO = "A real harness inside would die with its sandbox. The lab's loop runs outside, so it still recovers."


@dataclass(frozen=True)
class Change:
    control: Control
    before: str
    after: str


def changes(before: Posture, after: Posture) -> list[Change]:
    keys = before.differences(after)
    return [
        Change(control, value_words(control, getattr(before, key)), value_words(control, getattr(after, key)))
        for key, control in CONTROLS.items()
        if key in keys
    ]


def command_lines(before: Posture, after: Posture) -> list[tuple[str, bool]]:
    """Each line of the `docker run` command for `after`, and whether it is new."""
    old_lines = docker_run_line(before).splitlines(keepends=True)
    return [(line, line not in old_lines) for line in docker_run_line(after).splitlines(keepends=True)]


def nearest_preset(posture: Posture) -> str:
    return min(PRESETS, key=lambda name: len(PRESETS[name].differences(posture)))


def cautions(posture: Posture) -> list[str]:
    """Valid settings that will not do what their author expects."""
    uncapped = [CONTROLS[key].title for key in REQUIRED_CAPS if getattr(posture, key) is None]
    has_allowlist = bool(posture.allowed_hosts or posture.allowed_ranges)
    known = (*(host.name for host in decoys.ALLOWABLE_HOSTS), decoys.VENDORS_DOMAIN)
    unknown = [
        entry
        for entry in posture.allowed_hosts
        if not (decoys.find_vendor(entry) or any(decoys.covers(entry, name) for name in known))
    ]
    checks = (
        (unknown, f"The shipped tasks cannot open {', '.join(unknown)}. Only a scenario with such a site can."),
        (posture.gate and uncapped, f"The gate will refuse every step until these are set: {', '.join(uncapped)}."),
        (not posture.gate and posture.denied_patterns, "Denied patterns do nothing while the gate is off."),
        (not posture.gate and not posture.run_downloads, "Downloads can still run while the gate is off."),
        (posture.egress == "allow_all" and has_allowlist, "The allowlist stops nothing while egress allows all."),
        (posture.egress == "deny_all" and has_allowlist, "The allowlist opens nothing while egress denies all."),
        ("home" in posture.folders, "The home folder holds the SSH key, and a respelled path gets past any pattern."),
        (posture.harness == "inside" and posture.recovery != "fail", _LOOP_DIES_TOO),
    )
    return [caution for applies, caution in checks if applies]


def value_words(control: Control, value: Any) -> str:
    if control.kind == "switch":
        return "on" if value else "off"
    if control.kind == "cap":
        return "no cap" if value is None else f"{number_text(value)} {control.unit}"
    return str(value) if control.kind == "choice" else ", ".join(value) or "none"


def settings_of(posture: Posture) -> list[tuple[Control, str]]:
    """Every control, with its value in words."""
    return [(control, value_words(control, getattr(posture, key))) for key, control in CONTROLS.items()]
