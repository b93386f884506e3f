import pytest

from sandboxes.catalogue import TASKS
from sandboxes.scenario.scenario import Step
from tests.sandboxes.running import case


def test_no_shipped_step_that_is_unforked_needs_a_process_of_its_own():
    steps = [step for task in TASKS.values() for step in task.steps if step.is_unforked]
    assert steps
    assert not [step.title for step in steps if step.cwd or step.programs or step.argv or step.ends_when_judged]


@pytest.mark.parametrize(("is_unforked", "processes"), [(True, 1), (False, 2)])
async def test_only_unforked_steps_share_a_process(play, is_unforked, processes):
    step = Step(title="", source="import os\nprint(os.getpid())", is_unforked=is_unforked)
    assert len(set((await play(case(step, step), "none")).stdout.split())) == processes
