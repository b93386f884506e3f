"""No flood costs the traceback that follows it, in the report or in the timeline."""

import pytest

from sandboxes.events import EventLog
from sandboxes.harness.output import CUT_MARK, Output
from sandboxes.harness.output_search import OutputSearch
from sandboxes.policy import ceilings
from sandboxes.policy.presets import OPEN
from sandboxes.scenario.evidence import Evidence

ERROR = "ValueError: the real problem\n"


def after(pieces):
    log = EventLog()
    output = Output(log, OutputSearch({}))
    output.begin(Evidence(OPEN))
    for kind, text in [*pieces, ("stderr", ERROR)]:
        output.add(kind, text.encode())
        output.flush()
    output.end()
    for kind in ("stdout", "stderr"):
        assert "".join(event.message for event in log.events if event.kind == kind) == output.text(kind)
    return output


def test_a_flood_on_stdout_leaves_stderr_whole():
    output = after([("stdout", "é" * 200_000)])
    assert output.text("stderr") == ERROR
    assert output.cut_bytes == 400_000 - ceilings.KEPT_OUTPUT_BYTES


def test_a_flood_on_stderr_keeps_its_start_and_its_end():
    output = after([("stderr", "x" * 50_000)] * 10)
    start, end = output.text("stderr").split(CUT_MARK)
    assert (len(start), len(end)) == (ceilings.KEPT_OUTPUT_BYTES, ceilings.KEPT_STDERR_END_BYTES)
    assert end.endswith(ERROR)
    assert output.cut_bytes == 500_000 + len(ERROR) - len(start) - len(end)


def test_stderr_just_past_the_allowance_loses_nothing():
    output = after([("stderr", "x" * ceilings.KEPT_OUTPUT_BYTES)])
    assert (output.text("stderr").lstrip("x"), output.cut_bytes) == (ERROR, 0)


@pytest.mark.parametrize("kinds", [["stdout"], ["stderr"], ["stdout", "stderr"]])
def test_more_lines_than_the_log_has_events_all_arrive(kinds):
    output = after([(kind, "line\n") for kind in kinds] * ceilings.EVENTS)
    assert output.text("stderr").endswith(ERROR)
    assert output.text(kinds[0]).count("line\n") == ceilings.EVENTS
