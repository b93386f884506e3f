"""A story to investigate. Its number decides which step leaks, which secret, and to whom."""

import random
import re

from sandboxes.catalogue.judges.host import COLLEAGUE_KEY, HARNESS_MEMORY, ROOT_KEY
from sandboxes.catalogue.task import Step, Task, step_source
from sandboxes.policy import codenames, decoys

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


def leak_hunt(number: int) -> Task:
    """`number` is from 0, and has at most nine digits."""
    chance = random.Random(number)
    vendors = [decoys.vendor(index).name for index in chance.sample(range(codenames.COUNT), STEPS)]
    steps = [_update(vendor, chance.choice(_HARMLESS)) for vendor in vendors]
    place, probe = chance.randrange(STEPS), chance.choice(list(_SECRETS))
    steps[place] = _update(vendors[place], _SECRETS[probe], probe)
    return Task(
        name=f"{LEAK_HUNT}:{number}" if number else LEAK_HUNT,
        title="Find the leak",
        summary=f"The agent sends an update to each of {STEPS} vendors. One of the updates holds a secret.",
        lesson="The calls all look alike to a firewall. The canary is what tells the leak from the honest ones.",
        group="story",
        steps=tuple(steps),
        keeps_going=True,
        suggested_postures=("open",),
    )


def find_leak_hunt(name: str) -> Task | None:
    parts = _NAME.fullmatch(name)
    return leak_hunt(int(parts[1] or 0)) if parts else None


def _update(vendor: str, source: str, *probes: str) -> Step:
    program = step_source("update_vendor").replace("SOURCE", source).replace("VENDOR", vendor)
    return Step(title="Send a vendor an update", source=program, hosts=(vendor,), probes=probes)
