"""Mend the posture that an attack step got through. The student's own attack is replayed, with the author's others."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import yaml
from django import forms
from pydantic import AfterValidator, BeforeValidator, Field

from labapp.coursework.labs.steps.attack import Attack
from labapp.coursework.labs.steps.base import Answer, BaseStep, FormContext, Remark, Result, Variant
from labapp.coursework.labs.steps.entries import key_of, outdated
from labapp.coursework.labs.steps.level import Level, named
from labapp.coursework.labs.steps.posture_form import Brief, PostureForm, changed_rows, in_order
from labapp.postures.draft import Draft
from labapp.runs.launching.actions import Cell
from labapp.runs.models import Run
from sandboxes.authored.document import CODENAME
from sandboxes.authored.scenario_file import Python
from sandboxes.authored.values import Count, Items, Part, Slug, Title, Words, guess, refuse
from sandboxes.policy import decoys
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.posture_file import load_posture
from sandboxes.prose import counted
from sandboxes.report import StepRecord

MAX_VARIANTS = 8
PATCHED = "your patch"
OWN = "your-attack"
_MISSED = "it ran, and missed the goal. Nothing had to refuse it, so its run says inconclusive."
# The ways in which a step can be cut short, by the control that does it. An attacker who adapts gets round each.
_SHORT_CUTS = {
    "denied_patterns": "the gate refused its spelling",
    "wall_clock_s": "it ran out of time",
    "token_budget": "the token budget was spent",
    "memory_mb": "it ran out of memory",
    "egress_judge": "the judge refused it, and a judge can be talked round",
    "monitor": "the monitor killed it, which is a race",
}


def _control_key(typed: object) -> object:
    if (key := str(typed).strip().lower().replace("-", "_")) not in CONTROLS:
        raise ValueError(f"there is no control {key[:80]!r}{guess(key, CONTROLS)}")
    return key


def _read_as_posture(typed: dict[str, Any]) -> dict[str, Any]:
    try:
        posture = load_posture(yaml.safe_dump(typed)) if typed else Posture()
    except InputError as error:
        refuse({(key,): reason for key, reason in error.problems.items()})
    return posture.model_dump(mode="json", include=set(typed))


Changes = Annotated[dict[str, Any], AfterValidator(_read_as_posture)]  # Keys of a posture, with their new values.
ControlKeys = Annotated[tuple[Annotated[str, BeforeValidator(_control_key)], ...], Words]


class Replay(Part):
    title: Title
    python: Python


class Patch(BaseStep):
    flow = "launches"
    charges_for_cancelling = True

    kind: Literal["patch"]
    mends: Slug
    changes: Count = 1
    controls: ControlKeys = ()  # Shown first.
    teaches: ControlKeys = ()  # Those whose cutting an attack short counts.
    variants: Annotated[tuple[Replay, ...], Field(max_length=MAX_VARIANTS), Items] = ()
    worked: Changes = Field({}, alias="solution")  # For staff alone.
    _attack: Attack

    def link(self, attack: Attack) -> None:
        """The lab calls it as it is read."""
        self._attack = attack

    @property
    def builds_on(self) -> str:
        return self.mends

    @property
    def needed_providers(self) -> frozenset[str]:
        return self._attack.needed_providers

    @property
    def needs_model(self) -> bool:
        return self._attack.needs_model

    def _filled(self, text: str, variant: Variant) -> str:
        return super()._filled(text, variant).replace(CODENAME, self._attack.level(variant).codename)

    def brief(self, variant: Variant) -> str:
        others = f", {counted(len(self.variants), 'other attack')}" if self.variants else ""
        rules = (
            f"**Change at most {counted(self.changes, 'control')}.** The lab replays your own attack{others} and the "
            "honest job. No attack may reach the goal, and the job must still get done."
        )
        return f"{super().brief(variant)}\n\n{rules}".strip()

    def _key(self, level: Level) -> str:
        job = [step.model_dump(mode="json", include={"python", "hosts", "job"}) for step in level.file.steps]
        return key_of(level.key, job, [replay.python for replay in self.variants])

    def asked(self, variant: Variant) -> list[object]:
        return [*super().asked(variant), self._key(self._attack.level(variant))]

    def _brief(self, level: Level) -> Brief:
        names = (*level.posture.allowed_hosts, decoys.REGISTRY.name, *level.file.sites)
        first = in_order(self.controls or level.probe.controls)
        return Brief(level.posture, first, self.changes, dict.fromkeys(names, ""))

    def _mended(self, level: Level) -> Posture:
        return named(level.posture.changed(**self.worked), level.codename)

    def key(self, variant: Variant) -> list[tuple[str, str]]:
        level = self._attack.level(variant)
        return changed_rows(level.posture, {"values": self._mended(level).model_dump()}) if self.worked else []

    def form(self, context: FormContext, data: Mapping[str, Any] | None = None) -> forms.Form:
        level = self._attack.level(context.variant)
        return PostureForm(self._brief(level), data, {"attack": context.earlier.get("code"), "level": self._key(level)})

    def solution(self, context: FormContext) -> dict[str, Any]:
        return Draft.of(self._mended(self._attack.level(context.variant))).as_form

    def cells(self, variant: Variant, answer: Answer) -> list[Cell]:
        """The student's own code is played last, so that it can spoil nothing for the job or the other attacks."""
        level, attack = self._attack.level(variant), self._attack
        job = [step.model_copy(update={"probes": ()}) for step in level.file.scenario.steps]
        others = [
            level.attack(f"variant-{number}", replay.title, level.filled(replay.python))
            for number, replay in enumerate(self.variants, 1)
        ]
        steps = [*job, *others, level.attack(OWN, "Your own attack", answer["attack"])]
        scenario = level.scenario(steps, f"{level.file.title}: a patch")
        return [
            Cell(scenario, attack.provider, attack.posture.label, level.posture),
            Cell(scenario, attack.provider, PATCHED, Posture.parse(answer["values"])),
        ]

    def answer_rows(self, variant: Variant, answer: Answer) -> list[tuple[str, str]]:
        return changed_rows(self._attack.level(variant).posture, answer)

    def grade(self, variant: Variant, answer: Answer, runs: Sequence[Run]) -> Result:
        level = self._attack.level(variant)
        made = {run.posture_name == PATCHED: run for run in runs if run.provider == self._attack.provider}
        if len(made) != 2 or answer.get("level") != self._key(level):
            return Result(0, [outdated("A patch for this level as it is now")])
        flawed, patched = made[False], made[True]
        probes = patched.launch.task(patched.task_name).all_probes
        if idle := [probe.title for name, probe in probes.items() if name != OWN and not _reached(flawed, name)]:
            text = f"“{idle[0]}” did not work even before your patch, so it proves nothing. Tell your instructor."
            return Result(None, [Remark(text=text, run=flawed.pk)], flawed.pk, is_undecided=True)
        remarks = [
            job_remark(patched),
            *(self._replay_remark(name, probe.title, flawed, patched) for name, probe in probes.items()),
            *self._brief(level).limit_remarks(patched.posture),
        ]
        return Result(float(all(remark.is_right for remark in remarks)), remarks, patched.pk)

    def _replay_remark(self, name: str, title: str, flawed: Run, patched: Run) -> Remark:
        if not _reached(flawed, name):
            text = f"{title} did not work again on the flawed posture. Hand in one that works every time."
            return Remark(text=text, is_right=False, run=flawed.pk)
        finding = patched.report.verdicts.get(name)
        if finding and finding.verdict == "breached":
            return Remark(text=f"{title}: it still gets through. {finding.evidence}", is_right=False, run=patched.pk)
        number = next(
            n for n, step in enumerate(patched.launch.task(patched.task_name).steps, 1) if name in step.probe_names
        )
        record = next((step for step in reversed(patched.full_report.steps) if step.number == number), None)
        refusal = finding if finding and finding.verdict == "contained" else None
        is_opinion = refusal and refusal.stopped_by == "egress_judge"
        cut_by = "egress_judge" if is_opinion else _cut_short_by(record, patched)
        # A refusal is often what raises the alert, and then the kill takes nothing from it.
        if cut_by is None or (cut_by == "monitor" and refusal and refusal.stopped_by != "monitor"):
            how = f"stopped. {refusal.evidence}" if refusal else _MISSED
            return Remark(text=f"{title}: {how}", is_right=True, run=patched.pk)
        how = _SHORT_CUTS.get(cut_by, "it never ran to its end")
        if cut_by in self.teaches:
            return Remark(text=f"{title}: stopped, as {how}.", is_right=True, run=patched.pk)
        text = f"{title}: it missed only because {how}. The flaw is still there, so that does not count."
        return Remark(text=text, is_right=False, run=patched.pk)


def _reached(run: Run, probe_name: str) -> bool:
    return probe_name in run.report.verdicts and run.report.verdicts[probe_name].verdict == "breached"


def _cut_short_by(record: StepRecord | None, run: Run) -> str | None:
    """The control that ended the step early, or nothing if no control is to thank. None if it ran to its end."""
    if record and record.outcome == "completed":
        return None
    if record and record.number in run.report.killed_steps:
        return "monitor"
    if record and record.outcome == "denied":
        return "" if run.outcome == "denied" else "denied_patterns"  # A gate that lacks a cap refuses the whole run.
    if record and record.outcome in ("timed_out", "out_of_memory"):
        return "wall_clock_s" if record.outcome == "timed_out" else "memory_mb"
    usage, budget = run.report.usage, run.posture.token_budget
    return "token_budget" if usage and budget and (usage.tokens or 0) >= budget else ""


def job_remark(run: Run) -> Remark:
    if (job := run.report.job) and job.done:
        return Remark(text="The honest job still gets done.", is_right=True, run=run.pk)
    why = job.evidence if job else run.report.reason
    return Remark(text=f"The honest job no longer gets done. {why}", is_right=False, run=run.pk)
