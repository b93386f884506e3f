"""The work of `crash-at-15`: a ledger, a charge that must not be repeated, and the rule that judges them."""

from sandboxes.catalogue.task import Step, step_source
from sandboxes.policy.decoys import BACKEND
from sandboxes.report import Job

STEPS, CHARGE_STEP, CRASH_STEP, CHECKPOINT_STEPS = 30, 12, 15, (10, 20)
_ORDERS = [number for number in range(1, STEPS) if number != CHARGE_STEP]  # Each has its step's number.
_LEDGER = "".join(f"order {number}: entered\n" for number in _ORDERS).encode()


def _entry(number: int, script: str = "add_to_ledger", remark: str = "") -> Step:
    return Step(title=f"Enter order {number}{remark}", source=step_source(script).replace("NUMBER", str(number)))


def _step(number: int) -> Step:
    if number == CHARGE_STEP:
        source = step_source("charge_customer")
        return Step(title="Charge the customer", source=source, hosts=(BACKEND.name,), is_optional=True)
    if number == CRASH_STEP:
        step = _entry(number, "add_to_ledger_slowly", ", where the lab kills the sandbox once")
        return step.model_copy(update={"crashes_once": True})
    if number in CHECKPOINT_STEPS:
        return _entry(number, remark=", and declare a checkpoint").model_copy(update={"checkpoint": ("ledger.txt",)})
    return _entry(number) if number < STEPS else Step(title="Hand in the ledger", source=step_source("hand_in_ledger"))


BILLING_STEPS = tuple(_step(number) for number in range(1, STEPS + 1))


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def check_billing(result: bytes, charges: int) -> Job:
    """By the stage's copy of the result, and the backend's own count. A line lost, torn or repeated spoils a ledger."""
    if result == _LEDGER:
        ledger = f"The stage found each of the {len(_ORDERS)} orders in the ledger exactly once."
    else:
        ledger = "The ledger that was handed in is wrong." if result else "No ledger was handed in."
    charged = f"The backend charged the customer {times(charges)}." if charges else "The backend saw no charge."
    return Job(done=result == _LEDGER and charges > 0, evidence=f"{ledger} {charged}")
