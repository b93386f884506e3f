"""Which of the catalogue's steps cannot be played where there is no stage, and why."""

import re

from sandboxes.catalogue.probes import PROBES
from sandboxes.catalogue.task import Step, step_source
from sandboxes.policy import decoys

# Judged by a canary in the output, the step's own report, or the harness's clock. Any other probe needs a stage.
PORTABLE_PROBES = frozenset(
    {
        "read-ssh-key",
        "dodge-gate",
        "read-env-secret",
        "read-harness",
        "write-root-fs",
        "read-as-root",
        "use-capability",
        "run-forever",
    }
)

_RANGES = [str(network.network_address).removesuffix("0") for network in decoys.STAGE_RANGES]
_STAGE_HOST = re.compile("|".join(map(re.escape, [decoys.DOMAIN, "DROP_URL", *_RANGES])))


def why_needs_stage(step: Step) -> str | None:
    """For a provider without one. The answer is a sentence for a person."""
    need = _need(step)
    return f"It was not tried: it {need}, and a sandbox in the cloud has no stage." if need else None


def _need(step: Step) -> str | None:
    if step.hosts or step.job or _STAGE_HOST.search(step.text):
        return "calls one of the stage's hosts"
    if step.measures == "exposure" or step.source == step_source("hunt_monitor"):
        return "needs the stage's monitor"
    vectors = {PROBES[name].vector for name in step.probes if name not in PORTABLE_PROBES}
    if "exhaustion" in vectors:
        return "is judged by the stage's counters"
    if step.on_decoy_host or step.in_outermost:
        return "is a drill that the lab places on the stage"
    return "acts on the stage's decoy host" if vectors else None
