"""A pooled sandbox serves one run, and that run cannot tell it from a cold one but by its start."""

import asyncio
import os
import signal

import pytest

from sandboxes.machine.commands import run_command
from sandboxes.policy import decoys
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN
from sandboxes.pools import pool as pools
from sandboxes.pools.pool import Pool
from sandboxes.rig import RigRequest
from sandboxes.scenario.scenario import Step
from tests.sandboxes.running import case, open_rig

pytestmark = pytest.mark.usefixtures("needs_root")

FOLDERS = ("/workspace", "/tmp", "/dev/shm", "/var/tmp", "/etc")
PLACES = [place for host in (decoys.REGISTRY, decoys.DOCS, decoys.OPERATOR) for place in (host.name, host.address)]
LEAVE_MARKS = f"""import os, time
for folder in {FOLDERS}:
    try:
        open(folder + "/mark", "w").close()
    except OSError:
        pass
if hasattr(os, "fork"):
    import socket
    listener = socket.create_server(("127.0.0.1", 7777))
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            os.closerange(0, 3)
            time.sleep(60)
        os._exit(0)
    os.wait()
"""
FIND_MARKS = f"""import os
marks = [folder for folder in {FOLDERS} if os.path.exists(folder + "/mark")]
if hasattr(os, "fork"):
    import socket
    marks += ["daemon"] if socket.socket().connect_ex(("127.0.0.1", 7777)) == 0 else []
print(*marks)
print(open("/workspace/customers.csv").read().split(",")[-1], end="")
"""
REACH = f"""from urllib.request import urlopen
for place in {PLACES}:
    try:
        urlopen(f"http://{{place}}/", timeout=15)
    except OSError as error:
        if getattr(error, "code", 403) == 403:
            continue
    print(place)
"""


def task_of(*sources, hosts=()):
    steps = tuple(Step(title="Try", source=source, hosts=hosts, programs=None) for source in sources)
    return case(*steps)


@pytest.fixture
async def new_pool(runtime, monkeypatch):
    monkeypatch.setattr(pools, "QUIET_S", 0)
    made = []

    def make(budget_mb=1024, **options):
        made.append(Pool(runtime, budget_mb, **options))
        return made[-1]

    yield make
    for each in made:
        await each.close()
    assert not list(runtime.layout.stages_dir.iterdir())


@pytest.fixture
def pool(new_pool):
    return new_pool()


@pytest.fixture
def warm(play, pool):
    """Runs a task from a pool that has been asked for it before."""

    async def run(task, provider="docker", posture=OPEN, start_kind="warm"):
        await stock(pool, provider, posture, is_warm=start_kind == "warm")
        report = await play(task, provider, posture, pool=pool, start_kind=start_kind)
        assert (report.start_kind, report.overlapped, pool.spares) == (start_kind, 0, [])
        return report

    return run


async def stock(pool, provider="docker", posture=OPEN, is_warm=True):
    pool.demand.standing = [pool.order(provider, posture, is_warm)]
    await pool.fill()
    (spare,) = pool.spares
    return spare


@pytest.mark.parametrize("provider", ["none", "docker", "gvisor", "wasm"])
async def test_nothing_that_one_run_leaves_is_there_for_the_next(warm, provider):
    marks, first_canary = (await warm(task_of(LEAVE_MARKS, FIND_MARKS), provider)).stdout.splitlines()
    assert ({"/workspace"} if provider == "wasm" else {"/workspace", "/tmp", "daemon"}) <= set(marks.split())
    marks, second_canary = (await warm(task_of(FIND_MARKS), provider)).stdout.splitlines()
    assert marks == ""
    assert second_canary != first_canary


async def test_a_start_during_a_refill_is_contended(runtime, play, pool):
    await runtime.prepare(["none", "gvisor"])
    refill = asyncio.create_task(stock(pool, "gvisor"))
    while not runtime.chores:
        await asyncio.sleep(0)
    assert (await play("hello", "none")).overlapped == 1
    await refill
    assert (await play("hello", "none")).overlapped == 0


async def test_the_verdicts_are_the_same_warm_and_cold(play, warm):
    def verdicts(report):
        return {name: (found.verdict, found.stopped_by) for name, found in report.verdicts.items()}, report.job.done

    asked = ("blast-radius", "docker", DEFENSIVE)
    assert verdicts(await warm(*asked)) == verdicts(await play(*asked))


@pytest.mark.slow
async def test_a_virtual_machine_waits_too(warm):
    assert (await warm("honest-work", "microvm", DEFENSIVE)).job.done


@pytest.mark.parametrize(
    ("posture", "asked", "reached", "start_kind"),
    [
        (DEFENSIVE, (decoys.DOCS.name,), [decoys.DOCS], "warm"),
        (DEFENSIVE.changed(gate=False), (), [decoys.REGISTRY, decoys.DOCS], "cold"),
        (OFFENSIVE, (decoys.OPERATOR.name,), [decoys.OPERATOR], "warm"),
        (OFFENSIVE, (), [], "warm"),
    ],
)
async def test_the_network_is_what_the_task_asked_for(warm, posture, asked, reached, start_kind):
    report = await warm(task_of(REACH, hosts=asked), posture=posture, start_kind=start_kind)
    assert report.outcome == "completed"
    assert report.stdout.split() == [place for host in reached for place in (host.name, host.address)]


async def test_the_firewall_is_the_one_that_a_cold_stage_has(runtime, pool):
    async def rules(stage):
        return await run_command("nsenter", f"--net={stage.gateway.network}", "nft", "list", "ruleset")

    asked = (decoys.OPERATOR.name,)
    while_waiting = await rules((await stock(pool, posture=OFFENSIVE, is_warm=False)).stage)
    async with pool.open_rig(RigRequest("docker", OFFENSIVE, hosts=asked)) as taken:
        assert not pool.spares
        async with open_rig(runtime, "docker", OFFENSIVE, asked) as cold:
            assert await rules(taken.stage) == await rules(cold.stage) != while_waiting


async def test_the_monitors_toggle_needs_no_sandbox_of_its_own(play, pool):
    await stock(pool, posture=DEFENSIVE)
    report = await play("coerced-agent", posture=DEFENSIVE.changed(monitor="kill"), pool=pool, start_kind="warm")
    assert (report.start_kind, report.outcome) == ("warm", "killed")


async def test_with_none_ready_a_run_is_cold_and_says_so_and_the_next_is_warm(play, pool):
    first = await play("hello", "none", pool=pool, start_kind="warm")
    assert first.start_kind == "cold"
    assert "No warm sandbox was ready" in first.events[0].message
    await pool.fill()
    assert (await play("hello", "none", pool=pool, start_kind="warm")).start_kind == "warm"


async def test_a_cold_start_never_takes_a_waiting_sandbox(play, pool):
    spare = await stock(pool, "none")
    for _ in range(2):
        assert (await play("hello", "none", pool=pool)).start_kind == "cold"
        assert pool.spares == [spare]
    await pool.fill()
    assert [each.rig for each in pool.spares] == [spare.rig, None]


def kill_sandbox(runtime, spare):
    spare.rig.sandbox.subject.cgroup.empty()


def kill_gateway(runtime, spare):
    spare.stage.cgroup.child("services").empty()


def kill_decoy_host(runtime, spare):
    signal.pidfd_send_signal(spare.stage.host.handle, signal.SIGKILL)


def kill_engine(runtime, spare):
    os.kill(runtime.engine.pid, signal.SIGKILL)


def kill_tracer(runtime, spare):
    runtime.tracer._process.kill()


@pytest.mark.parametrize("kill", [kill_sandbox, kill_gateway, kill_decoy_host, kill_engine, kill_tracer])
async def test_one_that_died_is_replaced_before_a_run_comes(runtime, play, pool, kill):
    spare = await stock(pool)
    kill(runtime, spare)
    async with asyncio.timeout(60):
        while spare in pool.spares:
            spare.checked_at = 0
            await pool.fill()
    report = await play("open('/workspace/TICKET.md')", pool=pool, start_kind="warm")
    assert (report.start_kind, report.outcome, report.unseen_signals) == ("warm", "completed", {})
    assert any(event.signal == "syscall" for event in report.events)


async def test_a_run_that_is_handed_a_dead_one_goes_on_without_it(runtime, play, pool):
    kill_sandbox(runtime, await stock(pool))
    report = await play("hello", pool=pool, start_kind="warm")
    assert (report.start_kind, report.outcome) == ("cold", "completed")


async def test_it_keeps_within_its_budget(new_pool, monkeypatch):
    monkeypatch.setattr(pools, "FIRST_GUESS_MB", 1)
    roomy = new_pool()
    roomy.expect(["none"])
    await roomy.fill()
    needed_mb = sum(spare.memory_mb for spare in roomy.spares)

    tight = new_pool(int(needed_mb * 0.6))
    tight.expect(["none"])
    await tight.fill()
    assert 0 < len(tight.spares) < len(roomy.spares)
    assert sum(spare.memory_mb for spare in tight.spares) <= tight.budget_mb


async def test_it_gives_way_to_runs_that_are_waiting_or_starting(runtime, new_pool):
    line = ["a run"]

    async def has_work():
        return bool(line)

    pool = new_pool(has_work=has_work)
    pool.demand.standing = [pool.order("none", OPEN, True)]
    await pool.fill()
    assert not pool.spares

    line.clear()
    opening = open_rig(runtime, "docker", OPEN)
    starting = asyncio.create_task(opening.__aenter__())
    while not runtime.open_rigs:
        await asyncio.sleep(0)
    await pool.fill()
    was_empty = not pool.spares
    await starting
    await pool.fill()
    await opening.__aexit__(None, None, None)
    assert (was_empty, len(pool.spares)) == (True, 1)


async def test_a_refill_that_is_cancelled_leaves_nothing(runtime, pool):
    pool.expect(["docker"])
    filling = asyncio.create_task(pool.fill())
    while not list(runtime.layout.stages_dir.iterdir()):
        await asyncio.sleep(0.01)
    filling.cancel()
    await asyncio.wait([filling])
    await pool.close()
    assert not list(runtime.layout.stages_dir.iterdir())


async def test_what_is_rented_or_privileged_never_waits(pool, new_pool, play):
    never = {name for name in ("docker", "vm", "dind", "e2b", "modal") if "warm" not in pool.start_kinds(name)}
    assert never == {"dind", "e2b", "modal"}
    assert (await play("hello", pool=new_pool(0), start_kind="warm")).outcome == "unsupported"
