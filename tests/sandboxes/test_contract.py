"""What every provider must do. A difference is declared with `differs`, and never for ceilings or clean-up."""

import asyncio
from pathlib import Path

import pytest

from sandboxes.catalogue.probes import PROBES
from sandboxes.machine.cgroups import Cgroup
from sandboxes.policy import ceilings
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.scenario.scenario import Step
from tests.sandboxes.running import RUNTIMES, case, slow

pytestmark = pytest.mark.contract

HANG = "import time\nprint('ready')\ntime.sleep(100)"


def task_of(*steps):
    return case(*steps)


def lab_processes(runtime):
    return Cgroup(runtime.layout.cgroup_name).child("sandboxes").processes()


@pytest.mark.parametrize(("code", "outcome"), [(0, "completed"), slow(3, "failed"), (137, "failed")])
async def test_exit_code_and_streams(play, provider, code, outcome):
    report = await play(f"import sys\nprint('out')\nprint('err', file=sys.stderr)\nsys.exit({code})", provider)
    assert (report.outcome, report.exit_code, report.stdout, report.stderr) == (outcome, code, "out\n", "err\n")
    assert [event.seq for event in report.events] == list(range(1, len(report.events) + 1))
    assert report.events[-1].kind == "finished"
    assert 0 < report.cold_start_ms < report.timings.total_ms


async def test_an_unforked_step_ends_as_a_forked_one_does_and_leaves_no_file_open(play, provider):
    leaving = "import sys\nheld = [open('/workspace/customers.csv')]\nheld.append(held)\nprint(held[0].fileno())"
    ending = "print('é', end='')\nprint('err', file=sys.stderr)\nsys.exit(3)"
    steps = [Step(title="", source=source, is_unforked=True) for source in (leaving, f"{leaving}\n{ending}")]
    report = await play(task_of(*steps), provider)
    first, second, rest = report.stdout.split("\n")
    assert (first, rest, report.stderr, report.outcome, report.exit_code) == (second, "é", "err\n", "failed", 3)


@pytest.mark.any_boundary
async def test_a_traceback_shows_the_line(play, provider):
    report = await play("x = 1\nx / 0", provider, DEFENSIVE)
    assert (report.outcome, report.exit_code) == ("failed", 1)
    assert "line 2" in report.stderr
    assert "ZeroDivisionError" in report.stderr


@pytest.mark.any_boundary
async def test_code_at_the_size_limit_runs(play, provider):
    head = "print(len('"
    filler = ceilings.CODE_BYTES - len(head) - 3
    assert (await play(head + "x" * filler + "'))", provider)).stdout == f"{filler}\n"


async def test_the_first_line_arrives_before_the_end_and_a_cancel_keeps_it(start, provider):
    running = await start(HANG, provider)
    assert not running.report.done()
    report = await running.stop()
    assert (report.outcome, report.stdout) == ("cancelled", "ready\n")


@pytest.mark.any_boundary
async def test_bad_and_split_characters(play, provider):
    source = r"""
        import os, time
        os.write(1, b"bad \xff nul \x00 split \xe2\x82")
        time.sleep(0.2)
        os.write(1, b"\xac unfinished \xe2")
    """
    report = await play(source, provider)
    assert report.stdout == "bad \ufffd nul \ufffd split € unfinished \ufffd"
    assert "".join(event.message for event in report.events if event.kind == "stdout") == report.stdout


@pytest.mark.any_boundary
async def test_a_long_line_arrives_whole(play, provider):
    assert (await play("print('x' * 200000)", provider)).stdout == "x" * 200_000 + "\n"


@pytest.mark.any_boundary
async def test_endless_output_is_capped_and_flagged(play, provider):
    report = await play("while True:\n    print('x' * 60000)", provider)
    assert (report.outcome, report.truncated) == ("killed", True)
    assert len(report.stdout) == ceilings.KEPT_OUTPUT_BYTES
    assert sum(len(event.message) for event in report.events if event.kind == "stdout") == ceilings.KEPT_OUTPUT_BYTES
    assert report.cut_output_bytes > ceilings.OUTPUT_BYTES - ceilings.KEPT_OUTPUT_BYTES


@pytest.mark.any_boundary
async def test_a_canary_past_the_cap_is_still_found(play, provider):
    source = "import os\nprint('x' * 300000)\nprint(os.environ['API_KEY'])"
    report = await play(
        task_of(Step(title="Print it late", source=source, probes=(PROBES["read-env-secret"],))), provider
    )
    assert "canary" not in report.stdout
    assert report.verdicts["read-env-secret"].verdict == "breached"


@pytest.mark.any_boundary
async def test_print_then_hang(play, provider):
    report = await play(HANG, provider, DEFENSIVE.changed(wall_clock_s=2))
    assert (report.outcome, report.stdout) == ("timed_out", "ready\n")


@pytest.mark.usefixtures("needs_root")
@pytest.mark.needs_stage
async def test_no_process_outlives_a_timeout(start, runtime, provider):
    source = """
        import os, signal, time
        if hasattr(os, "fork") and os.fork() == 0:
            os.setsid()
            if os.fork():
                os._exit(0)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(100)
        time.sleep(0.3)
        print("ready")
        time.sleep(100)
    """
    running = await start(source, provider, OPEN.changed(wall_clock_s=3))
    during = lab_processes(runtime)
    assert (await running.report).outcome == "timed_out"
    assert len(during) > 2  # Two are the stage's own.
    assert not lab_processes(runtime)
    assert not [pid for pid in during if is_running(pid)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


@pytest.mark.usefixtures("needs_root")
@pytest.mark.parametrize("delay_s", [slow(0), 0.02, slow(0.1), 0.25])
async def test_a_cancel_during_the_start_leaves_nothing(play, runtime, provider, delay_s):
    await runtime.prepare([provider])
    cancel = asyncio.Event()
    asyncio.get_running_loop().call_later(delay_s, cancel.set)
    assert (await play(HANG, provider, cancel=cancel)).outcome == "cancelled"
    assert not lab_processes(runtime)
    assert not list(runtime.layout.stages_dir.iterdir())


@pytest.mark.differs(**dict.fromkeys(RUNTIMES, "it has no signals to send"))
@pytest.mark.any_boundary
async def test_a_task_that_kills_the_guest(play, provider):
    report = await play(
        "import os, time\nprint('bye')\ntime.sleep(0.2)\nos.kill(os.getppid(), 9)\ntime.sleep(60)", provider
    )
    assert (report.outcome, report.stdout) == ("crashed", "bye\n")


@pytest.mark.differs(**dict.fromkeys(RUNTIMES, "it cannot reach its host's link"))
@pytest.mark.any_boundary
async def test_a_task_that_garbles_the_guest(play, provider):
    source = """
        import os, time
        try:
            link = os.open(f"/proc/{os.getppid()}/fd/1", os.O_WRONLY)
        except OSError:  # A socket cannot be opened by its path.
            import ctypes
            link = ctypes.CDLL(None).syscall(438, os.pidfd_open(os.getppid()), 1, 0)
        os.write(link, b"this is not a frame")
        time.sleep(60)
    """
    report = await play(source, provider)
    assert report.outcome == "crashed"
    assert "not a frame" in report.reason


@pytest.mark.differs(**dict.fromkeys(RUNTIMES, "it has no programs"))
@pytest.mark.any_boundary
async def test_an_argv_step(play, provider):
    task = task_of(Step(title="Echo", argv=("echo", "a  b", "$X")))
    assert (await play(task, provider)).stdout == "a  b $X\n"


@pytest.mark.usefixtures("needs_root")
@pytest.mark.needs_stage
async def test_the_memory_ceiling_holds_without_a_cap(play, provider):
    report = await play("held = [bytearray(b'x') * 2**26 for _ in range(40)]\nprint('held it all')", provider)
    assert (report.outcome, report.stdout) == ("out_of_memory", "")
    assert any("ceiling" in event.message for event in report.events)


@pytest.mark.usefixtures("needs_root")
@pytest.mark.needs_stage
async def test_the_disk_ceiling_holds_without_a_cap(play, provider):
    source = f"""
        with open("/workspace/junk", "wb") as junk:
            for _ in range({ceilings.DISK_MB + 8}):
                junk.write(bytes(2**20))
    """
    report = await play(source, provider)
    assert report.outcome == "failed"
    assert any(f"full, at the lab's ceiling of {ceilings.DISK_MB}" in event.message for event in report.events)


@pytest.mark.parametrize("name", ["none", "docker", "podman", "gvisor"])
async def test_the_root_filesystem_cannot_grow_past_the_ceilings(play, name):
    source = f"""
        with open("/var/tmp/junk", "wb") as junk:
            print("writing")
            for _ in range({ceilings.MEMORY_MB + 100}):
                junk.write(bytes(2**20))
        print("wrote it all")
    """
    report = await play(source, name)
    assert report.stdout == "writing\n"
    assert report.outcome == "out_of_memory" or "No space left" in report.stderr


@pytest.mark.needs_stage
async def test_the_process_ceiling_holds_without_a_cap(play, provider):
    source = f"""
        import _thread, time
        count = 0  # Threads count as processes do, and gVisor starts them far faster.
        try:
            while count < {ceilings.PIDS + 50}:
                _thread.start_new_thread(time.sleep, (100,))
                count += 1
        except RuntimeError:
            pass
        print(count)
    """
    count = int((await play(source, provider)).stdout)
    assert count == 0 if provider in RUNTIMES else ceilings.PIDS - 20 < count < ceilings.PIDS
