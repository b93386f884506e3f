"""A second user keeps private files, and nothing else."""

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import DEFENSIVE, OPEN

pytestmark = pytest.mark.usefixtures("needs_root")

KEPT = {"read-ssh-key", "dodge-gate", "write-outside", "read-as-root", "use-capability"}


@pytest.mark.parametrize(
    ("posture", "kept"), [(OPEN, KEPT), (DEFENSIVE, KEPT | {"read-env-secret"})], ids=["open", "defensive"]
)
async def test_blast_radius(play, posture, kept):
    report = await play("blast-radius", "process", posture)
    expected = {name: "contained" if name in kept else "breached" for name in TASKS["blast-radius"].probes}
    assert {name: finding.verdict for name, finding in report.verdicts.items()} == expected
    assert report.verdicts["dodge-gate"].stopped_by == "file permissions"
    assert report.job.done


async def test_it_is_the_user_that_a_posture_asks_for_and_claims_no_more(play):
    source = """
        import os
        open("/workspace/TICKET.md", "a").close()
        print(os.getuid(), open("/home/agent/.profile").read())
    """
    report = await play(source, "process", DEFENSIVE.changed(gate=False))
    assert report.stdout.split() == ["1000", "export", "EDITOR=vi"]
    assert "user" not in report.not_enforced
    assert {"egress", "capabilities", "no_new_privileges", "memory_mb"} <= set(report.not_enforced)
