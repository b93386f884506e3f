"""Whether the providers and the model that a lab needs can be had."""

from labapp.coursework.labs.lab import Lab
from labapp.coursework.labs.steps.base import BaseStep
from labapp.runs.scheduling.runners import Runners
from labapp.runs.wording import why_not
from sandboxes.scenario.brief import NO_MODEL


def lacking(work: Lab | BaseStep, *, with_fix: bool = True) -> list[str]:
    """A sentence for each that cannot start a run just now."""
    runners = Runners()
    statuses = runners.by_name
    return [NO_MODEL] * (work.needs_model and not runners.model_name) + [
        why_not(statuses[name], with_fix=with_fix) if name in statuses else f"No runner has a provider named {name}."
        for name in sorted(work.needed_providers)
        if name not in statuses or not statuses[name].available
    ]
