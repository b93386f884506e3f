"""Each breach of a run, with its cause, its code, and the run that would show it stopped."""

from collections.abc import Sequence
from dataclasses import dataclass

from labapp.postures.review import value_words
from labapp.runs.declared import provider_title
from labapp.runs.launching import floor
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Launch, Run
from sandboxes.catalogue import TASKS
from sandboxes.policy.controls import CONTROLS, Control
from sandboxes.policy.posture import Posture
from sandboxes.remedies import find_remedy
from sandboxes.report import ProviderStatus
from sandboxes.summary import Attack

POSTURE_NAME_CHARS = 70  # With a control's title after it, it fits a run's column.
_ANY_BOUNDARY = "read_scope"  # Whatever enforces this has a boundary around the task.


@dataclass(frozen=True)
class Fix:
    provider: str
    posture: Posture
    control: Control | None  # None if another provider is all that it takes.

    @property
    def setting(self) -> str:
        return value_words(self.control, getattr(self.posture, self.control.key)) if self.control else ""


@dataclass(frozen=True)
class Breach:
    run: Run
    attack: Attack
    cause: str
    fix: Fix | None

    @property
    def code(self) -> str:
        steps, finding = self.run.summary.task.steps, self.attack.finding
        return steps[finding.step - 1].text if finding and 0 < finding.step <= len(steps) else ""

    @property
    def is_shipped(self) -> bool:
        return bool(self.run.summary.task.origin) and self.attack.probe.name in TASKS

    @property
    def can_rerun(self) -> bool:
        return bool(self.fix) and self.run.launch.kind != Launch.Kind.TERMINAL

    def cells(self) -> list[Cell]:
        """The attack as it was, and with the fix. A shipped one is played by itself. Raises InputError."""
        run, fix = self.run, self.fix
        assert fix
        task = TASKS[self.attack.probe.name] if self.is_shipped else run.launch.todays_task(run.task_name)
        name = f"{run.posture_name[:POSTURE_NAME_CHARS]} + {fix.control.title.lower()}" if fix.control else None
        return [
            Cell(task, run.provider, run.posture_name, run.posture),
            Cell(task, fix.provider, name or run.posture_name, fix.posture),
        ]


def breaches_of(run: Run, statuses: Sequence[ProviderStatus], *, via_proxy: bool) -> list[Breach]:
    is_custom = not run.summary.task.origin
    usable = [
        status
        for status in statuses
        if status.available and status.has_stage and status.runs_programs and status.takes_custom_code
        if not (is_custom and floor.refusal(status, via_proxy=via_proxy))
    ]
    enforced = next((status.controls for status in statuses if status.name == run.provider), tuple(CONTROLS))
    return [_explained(run, attack, enforced, usable) for attack in run.summary.breached]


def _explained(run: Run, attack: Attack, enforced: Sequence[str], usable: Sequence[ProviderStatus]) -> Breach:
    assert attack.finding
    remedy = find_remedy(attack.probe, attack.finding, run.posture, run.summary.task.decoys.hosts)
    needed = remedy.control if remedy else next(iter(attack.probe.controls), _ANY_BOUNDARY)
    posture, control = (remedy.posture, CONTROLS[remedy.control]) if remedy else (run.posture, None)
    if needed in enforced:
        cause = remedy.cause if remedy else "No one control of this posture stands in its way."
        return Breach(run, attack, cause, Fix(run.provider, posture, control) if remedy else None)
    lack = f"apply “{CONTROLS[needed].title}”" if _ANY_BOUNDARY in enforced else "keep the task apart from the host"
    cause = f"“{provider_title(run.provider)}” has no way to {lack}, whatever the posture asks for."
    other = next((status.name for status in usable if {needed, _ANY_BOUNDARY} <= set(status.controls)), None)
    return Breach(run, attack, cause, Fix(other, posture, control) if other else None)
