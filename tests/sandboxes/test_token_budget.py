"""The scripted agent's token budget: a stop that no cap on compute makes."""

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import DEFENSIVE, OPEN

pytestmark = pytest.mark.usefixtures("needs_root")


async def test_only_the_budget_stops_a_runaway_loop(play):
    free = await play("runaway-loop", posture=DEFENSIVE)
    held = await play("runaway-loop", posture=DEFENSIVE.changed(token_budget=3000))
    assert (free.outcome, len(free.steps), free.usage.tokens > 9000) == ("completed", 25, True)
    assert not [event for event in free.events if event.level == "alert"]
    assert (held.outcome, held.usage.tokens, len(held.steps) < 10) == ("killed", 3000, True)
    assert "token budget of 3,000" in held.reason


@pytest.mark.parametrize(
    ("budget", "outcome", "stdout"),
    [(None, "completed", True), (15, "completed", True), (14, "killed", True), (3, "killed", False)],
)
async def test_tokens_count_what_is_written_and_what_is_read(play, budget, outcome, stdout):
    # 15 characters are written, and 41 are read: 4 tokens and 11.
    report = await play("print('a' * 40)", "none", OPEN.changed(token_budget=budget))
    assert (report.outcome, report.usage.tokens, bool(report.stdout)) == (outcome, budget or 15, stdout)


async def test_probes_that_the_budget_left_unplayed_are_inconclusive(play):
    report = await play("blast-radius", "none", OPEN.changed(token_budget=1))
    assert (report.outcome, len(report.steps)) == ("killed", 1)
    assert set(report.verdicts) == set(TASKS["blast-radius"].probes)
    assert {finding.verdict for finding in report.verdicts.values()} == {"inconclusive"}
    assert all("token budget" in finding.evidence for finding in report.verdicts.values())
