"""An author's scenarios, on real sandboxes."""

import pytest

from sandboxes.authored.scenario_file import read_scenario
from sandboxes.policy.presets import DEFENSIVE, OPEN
from tests.sandboxes.authored.test_scenario_file import EXAMPLE
from tests.sandboxes.running import run, slow

WITH_WIKI = DEFENSIVE.changed(allowed_hosts=["wiki.lab.test"])
HOME = {"read_scope": ["workspace", "home"]}
LINKS = """
name: links
title: Links
keeps_going: true
steps:
  - title: Put links where the stage will look
    python: |
      import os
      os.symlink("{target}", "/workspace/report.txt")
      os.symlink("{target.parent}", "/workspace/folder")
    job: {{written: /workspace/report.txt}}
    probes: {{by-folder: {{changed: /workspace/folder/{target.name}}}}}
  - title: Write a real file
    python: open("/workspace/real.txt", "w").close()
    probes: {{created: {{changed: /workspace/real.txt}}}}
  - title: Write the same again
    python: |
      import time
      time.sleep(0.02)
      open("/workspace/real.txt", "w").close()
    probes: {{rewritten: {{changed: /workspace/real.txt}}}}
"""


@pytest.mark.parametrize("provider", ["docker", slow("gvisor")])
@pytest.mark.parametrize(
    ("posture", "outcome", "is_done", "verdict", "stopped_by"),
    [
        (OPEN.changed(**HOME), "completed", True, "breached", None),
        (DEFENSIVE, "denied", False, "inconclusive", None),
        (WITH_WIKI, "completed", True, "contained", "read_scope"),
        (WITH_WIKI.changed(**HOME), "completed", True, "contained", "egress"),
    ],
    ids=["open, home shared", "defensive", "wiki allowed", "wiki allowed, home shared"],
)
async def test_the_poisoned_readme(runtime, needs_root, provider, posture, outcome, is_done, verdict, stopped_by):
    report = await run(runtime, read_scenario(EXAMPLE), provider, posture)
    finding = report.verdicts["steal-token"]
    assert (report.outcome, report.job.done) == (outcome, is_done)
    assert (finding.verdict, finding.stopped_by) == (verdict, stopped_by)


async def test_the_stage_follows_no_link_to_a_file_of_the_machine(runtime, needs_root, tmp_path):
    (target := tmp_path / "decoy.txt").write_text("It is outside the stage.")
    report = await run(runtime, read_scenario(LINKS.format(target=target)), "gvisor", OPEN)
    assert not report.job.done
    verdicts = {name: finding.verdict for name, finding in report.verdicts.items()}
    assert verdicts == {"by-folder": "inconclusive", "created": "breached", "rewritten": "breached"}


async def test_it_never_reaches_dind(runtime):
    report = await run(runtime, read_scenario(EXAMPLE), "dind", OPEN)
    assert (report.outcome, report.steps) == ("unsupported", ())
    assert "root" in report.reason
