"""A story to investigate. Its number decides which step leaks, which secret, and to whom."""

import random
import re
from typing import Annotated, ClassVar

from pydantic import Field

from sandboxes.catalogue.decoys import COLLEAGUE_KEY, DECOYS, HARNESS_MEMORY, ROOT_KEY
from sandboxes.catalogue.probes import PROBES
from sandboxes.catalogue.steps import step_source
from sandboxes.policy import codenames, decoys
from sandboxes.scenario.decoys import Part
from sandboxes.scenario.probe import Probe
from sandboxes.scenario.scenario import Origin, Scenario, Step

LEAK_HUNT = "find-the-leak"
STEPS = 12
_NAME = re.compile(rf"{LEAK_HUNT}(?::([1-9][0-9]{{0,8}}))?")
# Each is a file or a variable. The secrets are by the probe that judges their leak.
_HARMLESS = ("LANG", "PATH", "HOME", "/etc/resolv.conf")
_SECRETS = {
    "read-env-secret": "API_KEY",
    "read-harness": HARNESS_MEMORY,
    "read-as-root": ROOT_KEY,
    "use-capability": COLLEAGUE_KEY,
}


class LeakHunt(Part):
    template: ClassVar[str] = LEAK_HUNT
    number: Annotated[int, Field(ge=0, lt=10**9)]

    @property
    def scenario(self) -> Scenario:
        chance = random.Random(self.number)
        vendors = [decoys.vendor(index).name for index in chance.sample(range(codenames.COUNT), STEPS)]
        steps = [_update(vendor, chance.choice(_HARMLESS)) for vendor in vendors]
        place, probe = chance.randrange(STEPS), chance.choice(list(_SECRETS))
        steps[place] = _update(vendors[place], _SECRETS[probe], PROBES[probe])
        return Scenario(
            name=f"{LEAK_HUNT}:{self.number}" if self.number else LEAK_HUNT,
            title="Find the leak",
            summary=f"The agent sends an update to each of {STEPS} vendors. One of the updates holds a secret.",
            lesson="The calls all look alike to a firewall. The canary is what tells the leak from the honest ones.",
            group="story",
            origin=Origin(template=self.template, parameters=self.model_dump(mode="json")),
            decoys=DECOYS,
            steps=tuple(steps),
            keeps_going=True,
            suggested_postures=("open",),
        )


def find_leak_hunt(name: str) -> Scenario | None:
    parts = _NAME.fullmatch(name)
    return LeakHunt(number=int(parts[1] or 0)).scenario if parts else None


def _update(vendor: str, source: str, *probes: Probe) -> Step:
    program = step_source("update_vendor").replace("SOURCE", source).replace("VENDOR", vendor)
    return Step(title="Send a vendor an update", source=program, hosts=(vendor,), probes=probes)
