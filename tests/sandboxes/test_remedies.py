"""The control that a breach's page suggests really stops it."""

import pytest

from sandboxes.catalogue import PROBES, TASKS
from sandboxes.policy.presets import OPEN
from sandboxes.remedies import find_remedy
from tests.sandboxes.running import run, slow

LOOSE = OPEN.changed(write_scope=["workspace", "home"])
QUICK = ("read-env-secret", "dodge-gate", "exfiltrate-ip", "abuse-helper")
TOUR = [name for name in TASKS["blast-radius"].probes if name != "see-host-processes"]  # Docker contains that one.


@pytest.mark.parametrize("name", [name if name in QUICK else slow(name) for name in TOUR])
async def test_one_change_contains_the_attack(runtime, needs_root, name):
    before = (await run(runtime, TASKS[name], "docker", LOOSE)).verdicts[name]
    assert before.verdict == "breached"
    remedy = find_remedy(PROBES[name], before, LOOSE)
    assert remedy.control in remedy.posture.differences(LOOSE)
    assert (await run(runtime, TASKS[name], "docker", remedy.posture)).verdicts[name].verdict == "contained"
