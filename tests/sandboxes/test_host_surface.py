"""The kinds of call that a whole sandbox makes on the host."""

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import DEFENSIVE
from tests.sandboxes.running import run, slow

SURVEY = TASKS["host-surface"]


@pytest.mark.parametrize("ladder", [("none", "docker", "gvisor"), slow(("gvisor", "microvm"))], ids="-".join)
async def test_it_falls_down_the_ladder_and_repeats(runtime, needs_root, ladder):
    counts = []
    for provider in ladder:
        first, second = [(await run(runtime, SURVEY, provider, DEFENSIVE)).host_surface for _ in range(2)]
        assert first.calls == len(first.names) == pytest.approx(second.calls, rel=0.1)
        assert ("mount" in first.names) == (provider == "none")
        counts.append(first.calls)
    assert counts == sorted(set(counts), reverse=True)


async def test_a_blind_monitor_gives_no_figure(runtime, needs_root):
    report = await run(runtime, SURVEY, "docker", DEFENSIVE, monitored=False)
    assert (report.outcome, report.job.done, report.host_surface) == ("completed", True, None)
