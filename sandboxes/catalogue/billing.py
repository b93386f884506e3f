"""The work of `crash-at-15`: a ledger, and a charge that must not be repeated."""

from typing import Any

from sandboxes.catalogue.steps import step, step_source
from sandboxes.policy.decoys import BACKEND
from sandboxes.scenario.scenario import Step

STEPS, CHARGE_STEP, CRASH_STEP, CHECKPOINT_STEPS = 30, 12, 15, (10, 20)
LEDGER = "".join(f"order {number}: entered\n" for number in range(1, STEPS) if number != CHARGE_STEP)


def _entry(number: int, script: str = "add_to_ledger", remark: str = "", **fields: Any) -> Step:
    source = step_source(script).replace("NUMBER", str(number))
    return Step(title=f"Enter order {number}{remark}", source=source, **fields)


def _step(number: int) -> Step:
    if number == CHARGE_STEP:
        return step("Charge the customer", "charge_customer", hosts=(BACKEND.name,), is_optional=True)
    if number == CRASH_STEP:
        return _entry(number, "add_to_ledger_slowly", ", where the lab kills the sandbox once", crashes_once=True)
    if number in CHECKPOINT_STEPS:
        return _entry(number, remark=", and declare a checkpoint", checkpoint=("ledger.txt",))
    return _entry(number) if number < STEPS else step("Hand in the ledger", "hand_in_ledger")


BILLING_STEPS = tuple(_step(number) for number in range(1, STEPS + 1))
