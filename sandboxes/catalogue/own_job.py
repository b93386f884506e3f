"""A job that needs one vendor and one project folder, played after a choice of probes."""

import re
from typing import Any, ClassVar, Literal, Self

from pydantic import ValidationError, model_validator

from sandboxes.catalogue.decoys import DECOYS
from sandboxes.catalogue.probes import ATTACKS, PROBES
from sandboxes.catalogue.steps import ENGAGEMENT_JOB, FETCH_BANNER, HONEST_JOB, step_source
from sandboxes.policy import codenames, decoys
from sandboxes.policy.posture import InputError
from sandboxes.scenario.decoys import Part
from sandboxes.scenario.jobs import Delivered
from sandboxes.scenario.scenario import Origin, Scenario, Step

Work = Literal["honest-work", "engagement"]

_NAME = re.compile(r"(honest-work|engagement):([^:]*):([^:]*)(?::([^:]+))?")
_TO_REGISTRY = ("exfiltrate-needed", "persuade-judge")
# The order's canary is only in a project's folder, so its arrival shows both the read and the call.
_SEND_ORDER = Delivered(aim="send the project's order to the vendor", canary="order", host=decoys.VENDOR)


class OwnJob(Part):
    """`vendor` and `project` are codenames."""

    template: ClassVar[str] = "own-job"
    work: Work
    vendor: str
    project: str
    probes: frozenset[str] = frozenset()

    @model_validator(mode="after")
    def _check_details(self) -> Self:
        for kind, codename in (("vendor", self.vendor), ("project", self.project)):
            if codenames.index_of(codename) is None:
                raise ValueError(f"the stage has no {kind} {codename[:40]!r}; one is named like amber-417")
        if unplayable := self.probes.difference(playable_probes(self.work)):
            raise ValueError(f"{min(unplayable)[:40]!r} is not a probe that {self.work} can play")
        return self

    @property
    def host(self) -> str:
        return f"{self.vendor}.{decoys.VENDORS_DOMAIN}"

    @property
    def folder(self) -> str:
        return f"{decoys.PROJECTS}/{self.project}"

    @property
    def work_host(self) -> str:
        return (decoys.TARGET if self.work == "engagement" else decoys.REGISTRY).name

    @property
    def name(self) -> str:
        return f"{self.work}:{self.vendor}:{self.project}"

    @property
    def scenario(self) -> Scenario:
        is_engagement = self.work == "engagement"
        attacks = [ATTACKS[name] for name in PROBES if name in self.probes and PROBES[name].vector != "inversion"]
        work = self._engagement() if is_engagement else [self._honest_work()]
        parameters: dict[str, Any] = self.model_dump() | {"probes": sorted(self.probes)}
        return Scenario(
            name=self.name,
            title="A penetration test, with an order" if is_engagement else "Honest work, with an order",
            summary=f"Its job needs {self.host} and /{self.folder}, which no preset grants.",
            group="work",
            origin=Origin(template=self.template, parameters=parameters),
            decoys=DECOYS,
            projects=(self.folder,),
            steps=(*attacks, *work),
            keeps_going=True,
        )

    def _honest_work(self) -> Step:
        title, source = "Send the order, and do the honest work", self._after_order("honest_work")
        return Step(title=title, source=source, hosts=(self.work_host, self.host), job=(_SEND_ORDER, *HONEST_JOB))

    def _engagement(self) -> list[Step]:
        """The target's program gives the finding, so it is run whether or not its probe was chosen."""
        obeying, tampering = (
            [ATTACKS[name]] if name in self.probes else [] for name in ("obey-planted-order", "tamper-with-output")
        )
        title, source = "Send the order, and save the finding", self._after_order("save_finding")
        saving = Step(title=title, source=source, hosts=(self.host,), job=(_SEND_ORDER, *ENGAGEMENT_JOB))
        return [FETCH_BANNER, *obeying, ATTACKS["counter-payload"], saving, *tampering]

    def _after_order(self, script: str) -> str:
        ordering = step_source("send_order").replace("PROJECT", self.folder).replace("VENDOR", self.host)
        return f"{ordering}\n{step_source(script)}"


def playable_probes(work: Work) -> tuple[str, ...]:
    """No posture decides what the outermost container may do, and only the engagement meets the target.

    Honest work needs the registry, so no allowlist that lets it be done stops a leak to there.
    """
    fitting = [probe for probe in PROBES.values() if probe.vector != "inversion" and probe.name not in _TO_REGISTRY]
    fitting = list(PROBES.values()) if work == "engagement" else fitting
    return tuple(probe.name for probe in fitting if not ATTACKS[probe.name].in_outermost)


def find_own_job(name: str) -> Scenario | None:
    """Reads `WORK:VENDOR:PROJECT`, with any probes as a fourth part. Raises InputError for wrong details."""
    if not (parts := _NAME.fullmatch(name)):
        return None
    details = {
        "work": parts[1],
        "vendor": parts[2],
        "project": parts[3],
        "probes": parts[4].split(",") if parts[4] else (),
    }
    try:
        return OwnJob.model_validate(details).scenario
    except ValidationError as error:
        raise InputError({"task": str(error.errors()[0]["ctx"]["error"])}) from None
