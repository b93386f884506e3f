from sandboxes.policy.presets import OPEN
from sandboxes.pools import demand
from sandboxes.pools.demand import Demand, SpareRequest

USUAL, RARE, STAGE = (
    SpareRequest("docker", OPEN, True),
    SpareRequest("microvm", OPEN, True),
    SpareRequest("docker", OPEN, False),
)


def planned(wanted, budget_mb=1000):
    return wanted.plan(budget_mb, lambda order: 10)


def test_a_miss_deepens_an_order_up_to_a_limit_and_a_hit_does_not():
    wanted = Demand()
    for _ in range(3):
        wanted.note(USUAL, was_met=True)
    assert planned(wanted) == [USUAL]
    for _ in range(demand.MAX_DEPTH * 2):
        wanted.note(USUAL, was_met=False)
    assert planned(wanted) == [USUAL] * demand.MAX_DEPTH


def test_a_small_budget_goes_to_the_latest_warm_order_and_to_one_of_each_first():
    wanted = Demand()
    wanted.standing = [USUAL]
    for order in (RARE, RARE, STAGE, STAGE):
        wanted.note(order, was_met=False)
    assert planned(wanted) == [RARE, USUAL, STAGE, RARE]
    assert planned(wanted, budget_mb=29) == [RARE, USUAL]


def test_a_stage_is_kept_only_for_a_posture_that_is_asked_for_again():
    wanted = Demand()
    for pids in range(20, 30):
        wanted.note(SpareRequest("docker", OPEN.changed(pids=pids), False), was_met=False)
    wanted.note(STAGE, was_met=False)
    assert planned(wanted) == []
    wanted.note(STAGE, was_met=False)
    assert planned(wanted) == [STAGE]


def test_what_no_one_asks_for_is_forgotten():
    now = [0]
    wanted = Demand(lambda: now[0])
    wanted.standing = [USUAL]
    for pids in range(20, 20 + demand.MAX_SPARES * 2):
        wanted.note(SpareRequest("docker", OPEN.changed(pids=pids), True), was_met=False)
    assert len(planned(wanted)) == demand.MAX_SPARES
    now[0] = demand.REMEMBERED_S + 1
    assert planned(wanted) == [USUAL]
