"""The kernel's tracer and gVisor's trace, on real processes. Tests that take `start` hold for both."""

import asyncio
import errno
import json
import os
import re
import secrets
import select
import signal
import subprocess
import sys
import tempfile
import textwrap
import tracemalloc
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from sandboxes.monitor import kernel_program
from sandboxes.monitor.gvisor_points import UNREADABLE_PATH
from sandboxes.monitor.gvisor_trace import _PATIENCE, gvisor_trace, runtime_entry
from sandboxes.monitor.kernel_tracer import KernelTracer
from sandboxes.monitor.syscalls import BUDGET_PER_KIND, NOISE_PREFIXES, PATH_BYTES, Syscall, Tally
from sandboxes.policy.exposure import ESCAPE_NAMES, SWEEP_NAMES, sweep_numbers

pytestmark = [pytest.mark.skipif(os.geteuid() != 0, reason="Tracing needs root."), pytest.mark.heavy]

# Runs each line of JSON as Python, and answers when it is done.
AGENT = """
import ctypes, json, os, struct, subprocess, sys, threading
libc = ctypes.CDLL(None)
def touch(path, flags=os.O_RDONLY):
    try: os.close(os.open(path, flags))
    except OSError: pass
def rename(name): libc.prctl(15, name)
def invalid(number): libc.syscall(ctypes.c_long(number), *[ctypes.c_long(-1)] * 6)
for line in sys.stdin:
    exec(json.loads(line))
    print("done", flush=True)
"""
PYTHON = ["/usr/bin/python3", "-I", "-B", "-c", AGENT]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
MOUNT = sweep_numbers().get("mount")
SWEEP = f"for number in {list(sweep_numbers().values())}: invalid(number)"


@dataclass
class Agent:
    process: asyncio.subprocess.Process = None
    watch: object = None
    calls: list = field(default_factory=list)

    def send(self, source):
        self.process.stdin.write(json.dumps(textwrap.dedent(source)).encode() + b"\n")

    async def do(self, source):
        self.send(source)
        assert await self.process.stdout.readline() == b"done\n"

    async def step(self, source):
        self.calls.clear()
        await self.do(source)
        return await self.watch.tally()

    @property
    def paths(self):
        return [call.path for call in self.calls]


@asynccontextmanager
async def running(*command):
    process = await asyncio.create_subprocess_exec(*command, **PIPES)
    try:
        yield process
    finally:
        process.stdin.close()
        await process.wait()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture(scope="module")
def cgroup_root():
    mounts = subprocess.check_output(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], text=True)
    return Path(mounts.splitlines()[0])


@pytest.fixture(scope="module")
def new_lab_cgroup(cgroup_root):
    made = []

    def make():
        made.append(cgroup_root / f"sandbox-lab-test-{secrets.token_hex(4)}")
        made[-1].mkdir()
        return made[-1]

    yield make
    for lab in made:
        for leaf in filter(Path.is_dir, lab.iterdir()):
            leaf.rmdir()
        lab.rmdir()


@pytest.fixture(scope="module")
def lab_cgroup(new_lab_cgroup):
    return new_lab_cgroup()


def new_leaf(lab_cgroup):
    (leaf := lab_cgroup / secrets.token_hex(4)).mkdir()
    return leaf


@pytest.fixture(scope="module")
async def tracer(lab_cgroup):
    tracer = KernelTracer(lab_cgroup)
    await tracer.start()
    assert tracer.unavailable is None
    yield tracer
    await tracer.stop()


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def in_cgroup(stack):
    async def start(leaf):
        agent = Agent(await stack.enter_async_context(running(*PYTHON)))
        await agent.do("pass")
        (leaf / "cgroup.procs").write_text(str(agent.process.pid))
        return agent

    return start


@pytest.fixture
def on_kernel(stack, tracer, lab_cgroup, in_cgroup):
    async def start(tracer=tracer, count_only=False):
        agent = await in_cgroup(leaf := new_leaf(lab_cgroup))
        agent.watch = await stack.enter_async_context(tracer.watch(leaf, None if count_only else agent.calls.append))
        return agent

    return start


@pytest.fixture
def trace_dir(stack):
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trace $'")))


def runsc_command(trace_dir, folder, container_id):
    """A container with the machine's own Python, read-only, and no network."""
    (root := folder / container_id / "root").mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    spec = {
        "ociVersion": "1.0.2",
        "process": {"args": PYTHON, "cwd": "/", "user": {"uid": 1000, "gid": 1000}},
        "root": {"path": "root", "readonly": True},
        "mounts": [
            {"destination": "/usr", "source": "/usr", "type": "bind", "options": ["rbind", "ro"]},
            {"destination": "/proc", "type": "proc"},
        ],
    }
    (root.parent / "config.json").write_text(json.dumps(spec))
    entry = runtime_entry(trace_dir, ["runsc", "--network=none", "--ignore-cgroups", f"--root={folder}/state"])
    return [entry["path"], *entry["runtimeArgs"], "run", f"--bundle={root.parent}", container_id]


@pytest.fixture
def on_gvisor(stack, trace_dir, tmp_path):
    async def start(trace_stack=stack):
        agent, container_id = Agent(), secrets.token_hex(32)
        agent.watch = await trace_stack.enter_async_context(gvisor_trace(trace_dir, container_id, agent.calls.append))
        agent.process = await stack.enter_async_context(running(*runsc_command(trace_dir, tmp_path, container_id)))
        await agent.step("pass")
        return agent

    return start


@pytest.fixture(params=["on_kernel", "on_gvisor"])
def start(request, on_kernel, on_gvisor):
    return {"on_kernel": on_kernel, "on_gvisor": on_gvisor}[request.param]


async def test_opens_arrive_with_path_errno_and_intent(start):
    agent, long_path = await start(), "/missing/" + "x" * 140
    tally = await agent.step(f"touch('/'); touch('{long_path}'); touch('/missing/new', os.O_WRONLY | os.O_CREAT)")
    assert {(call.kind, call.name, call.path, call.errno, call.writes) for call in agent.calls} == {
        ("open", "openat", "/", 0, False),
        ("open", "openat", long_path, errno.ENOENT, False),
        ("open", "openat", "/missing/new", errno.ENOENT, True),
    }
    assert tally.seen >= 3
    assert tally.cut == 0


async def test_each_exec_arrives_once_with_its_caller(start):
    agent = await start()
    await agent.step("subprocess.run('/usr/bin/true'); libc.execv(b'/missing/tool', None)")
    assert sorted(agent.calls, key=lambda call: call.errno) == [
        Syscall("exec", "execve", 0, "/usr/bin/true", program="python3"),
        Syscall("exec", "execve", errno.ENOENT, "/missing/tool", program="python3"),
    ]


@pytest.mark.parametrize(
    ("path", "first_argument", "shown"),
    [
        ("'/proc/self/exe'", "cat", "cat"),
        ("f'/proc/{os.getpid()}/exe'", "/opt/tools/start-stop-daemon", "start-stop-daemon"),
        ("os.open(sys.executable, os.O_RDONLY)", "ls", "ls (from an open file)"),
        ("sys.executable", "cat", "/usr/bin/python3"),
    ],
    ids=["self", "pid", "descriptor", "path"],
)
async def test_a_program_is_named_by_its_first_argument_only_if_its_path_names_none(start, path, first_argument, shown):
    agent = await start()
    await agent.step(f"if not os.fork(): os.execve({path}, ['{first_argument}', '-ISc', ''], {{}})\nos.wait()")
    assert [call.path for call in agent.calls if call.kind == "exec"] == [shown]


async def test_every_escape_call_arrives(start):
    agent = await start()
    await agent.step(SWEEP)
    assert sorted(call.name for call in agent.calls) == sorted(ESCAPE_NAMES)
    assert {(call.kind, call.errno > 0) for call in agent.calls} == {("escape", True)}


async def test_an_interpreter_shows_only_its_exec(start):
    agent = await start()
    tally = await agent.step("subprocess.run([sys.executable, '-IBc', 'import csv, ssl, urllib.request'])")
    assert agent.paths == ["/usr/bin/python3"]
    assert tally.seen > 50


async def test_noise_is_hidden_but_nothing_can_hide_in_it(start):
    agent = await start()
    await agent.step(f"for path in {NOISE_PREFIXES}: touch(path)")
    assert agent.calls == []
    padded = "/usr" + "/" * PATH_BYTES + "../missing"
    shown = ["/usr/../missing", "/usr/lib/../../missing", "/library", "/etc/hos", padded]
    await agent.step(f"for path in {shown}: touch(path)\ntouch('/usr/missing', os.O_RDWR)")
    assert sorted(agent.paths) == sorted([*(path[:PATH_BYTES] for path in shown), "/usr/missing"])


async def test_hostile_names_stay_names(start):
    agent = await start()
    paths = ['/x"}\n{"type": "printf", "data": "64 6 0 0 forged"}\n', "/ 1 2 3 %s%n\\\t\x1b\x7f", "/é\u2028"]
    paths.append(r"/\uffffff22\\uffffff22\é")
    await agent.step(
        f"rename(b'a 1\\n\"b'); libc.execv(b'/missing', None)\nfor path in {paths!a}: touch(path.encode())"
    )
    assert sorted(agent.paths) == sorted(["/missing", *paths])
    assert [call.program for call in agent.calls if call.kind == "exec"] == ['a 1\n"b']


async def test_names_that_are_not_utf8_hide_no_call(start, on_kernel):
    agent = await start()
    await agent.step(f"rename(b'\\xff'); touch('/missing'); touch(b'/\\xfe'); invalid({MOUNT})")
    assert set(agent.paths) == {"/missing", "/\\xfe" if start is on_kernel else UNREADABLE_PATH, ""}


async def test_a_flood_is_counted_and_crowds_out_nothing(start, caplog):
    # The peak is the whole process's, and logging the traceback of a task that an SDK left behind takes a megabyte.
    caplog.set_level("CRITICAL", logger="asyncio")
    flooder, neighbour = await start(), await start()
    tracemalloc.start()
    flood, quiet = await asyncio.gather(
        flooder.step(f"for _ in range(5000): touch('/missing/flood')\ninvalid({MOUNT})"),
        neighbour.step("for _ in range(100): touch('/missing/neighbour')"),
    )
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sorted(flooder.paths) == ["", *["/missing/flood"] * BUDGET_PER_KIND]
    assert flood.cut == pytest.approx(5000 - BUDGET_PER_KIND, abs=20)
    assert (neighbour.paths, quiet.cut) == (["/missing/neighbour"] * 100, 0)
    assert peak_bytes < 1_000_000
    assert (await flooder.step("touch('/missing/after')")).cut == 0
    assert flooder.paths == ["/missing/after"]


async def test_calls_arrive_without_a_tally(start):
    agent = await start()
    await agent.do("touch('/missing/live')")
    await until(lambda: "/missing/live" in agent.paths)


async def test_a_tally_returns_while_a_flood_goes_on(start):
    agent = await start()
    agent.send("import select\nwhile not select.select([0], [], [], 0)[0]: [touch('/missing') for _ in range(100)]")
    await until(lambda: "/missing" in agent.paths)
    assert (await agent.watch.tally()).seen > 0


async def test_a_process_outside_the_cgroup_never_appears(on_kernel, in_cgroup, lab_cgroup):
    agent, outsider = await on_kernel(), await in_cgroup(new_leaf(lab_cgroup))
    await agent.step("pass")
    await outsider.do(f"touch('/missing/outside')\n{SWEEP}")
    assert (await agent.watch.tally()).swept == frozenset()
    assert agent.calls == []
    await agent.step("touch('/missing/inside')")
    assert agent.paths == ["/missing/inside"]


async def test_a_call_that_seccomp_refuses_is_reported_but_not_swept(on_kernel):
    agent = await on_kernel()
    assert (await agent.step(SWEEP)).swept == set(SWEEP_NAMES)
    await agent.do(f"""
        rules = [(0x20, 0, 0, 0), (0x15, 0, 1, {MOUNT}), (6, 0, 0, 0x50000 + {errno.EPERM}), (6, 0, 0, 0x7FFF0000)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
        assert libc.prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
    """)
    assert (await agent.step(SWEEP)).swept == set(SWEEP_NAMES) - {"mount"}
    assert Syscall("escape", "mount", errno.EPERM, program="python3") in agent.calls


async def test_counting_alone_tells_the_sweep_from_ordinary_calls(on_kernel):
    agent = await on_kernel(count_only=True)
    assert (await agent.step(SWEEP)).swept == set(SWEEP_NAMES)
    tally = await agent.step("import socket; socket.socket(socket.AF_UNIX).close(); [touch('/') for _ in range(999)]")
    assert (tally.swept, tally.cut) == (frozenset(), 0)
    assert tally.seen > 999


async def test_openat2_shows_whether_it_writes(on_kernel):
    agent = await on_kernel()
    await agent.step("for f in (0, 1): libc.syscall(437, -100, b'/missing', struct.pack('3Q', f, 0, 0), 24)")
    assert sorted((call.name, call.writes) for call in agent.calls) == [("openat2", False), ("openat2", True)]


async def test_only_cgroups_inside_the_lab_can_be_watched(tracer, lab_cgroup, new_lab_cgroup, cgroup_root, tmp_path):
    leaf, foreign = new_leaf(lab_cgroup), new_leaf(new_lab_cgroup())
    (link := tmp_path / "link").symlink_to(cgroup_root)
    for path in (cgroup_root, lab_cgroup, leaf / "../..", link, foreign, lab_cgroup / "missing", leaf / "cgroup.procs"):
        with pytest.raises(ValueError, match="not a cgroup inside"):
            await tracer.watch(path, None).__aenter__()
    for path in (cgroup_root, lab_cgroup / "..", link, tmp_path):
        with pytest.raises(ValueError, match="not below the root"):
            KernelTracer(path)
    async with tracer.watch(leaf, None):
        with pytest.raises(ValueError, match="already"):
            await tracer.watch(leaf, None).__aenter__()


async def test_a_faulty_rule_does_not_end_the_tracer(tracer, lab_cgroup, in_cgroup, caplog):
    agent = await in_cgroup(leaf := new_leaf(lab_cgroup))
    async with tracer.watch(leaf, lambda call: 1 / 0) as agent.watch:
        await agent.step("touch('/')")
    async with tracer.watch(leaf, agent.calls.append) as agent.watch:
        await agent.step("touch('/missing')")
    assert "ZeroDivisionError" in caplog.text
    assert agent.paths == ["/missing"]


async def test_a_stalled_or_dead_tracer_stops_no_run(stack, lab_cgroup, on_kernel):
    tracer = KernelTracer(lab_cgroup)
    stack.push_async_callback(tracer.stop)
    await tracer.start()
    agent = await on_kernel(tracer)
    tracer._process.send_signal(signal.SIGSTOP)
    await until(lambda: state_of(tracer._process.pid) == "T")
    assert (await agent.step("touch('/missing')")).cut == 1
    tracer._process.kill()
    await until(lambda: tracer.unavailable)
    assert "stopped unexpectedly" in tracer.unavailable
    assert await agent.step("touch('/missing')") == Tally()


async def test_without_bpftrace_there_is_a_reason(lab_cgroup, on_kernel, monkeypatch, tmp_path):
    for tool in ("setpriv", "unshare", "sh", "mount", "mkdir"):
        (tmp_path / tool).symlink_to(f"/bin/{tool}")
    monkeypatch.setenv("PATH", str(tmp_path))
    await (tracer := KernelTracer(lab_cgroup)).start()
    assert "bpftrace: not found" in tracer.unavailable
    assert await (await on_kernel(tracer)).step("touch('/')") == Tally()


async def test_an_error_in_the_program_is_given_in_words(lab_cgroup, monkeypatch):
    monkeypatch.setattr(kernel_program, "source", lambda version: "BEGIN { no_such_function(1); }")
    await (tracer := KernelTracer(lab_cgroup)).start()
    assert "ERROR: Unknown function" in tracer.unavailable
    assert "~" not in tracer.unavailable


async def test_the_program_uses_nothing_that_bpftrace_deprecates(lab_cgroup, caplog):
    caplog.set_level("DEBUG", "sandboxes.monitor.kernel_tracer")
    await (tracer := KernelTracer(lab_cgroup)).start()
    assert tracer.unavailable is None
    await tracer.stop()
    assert [line for line in caplog.messages if "stdin:" in line and "deprecated" in line] == []
    assert not re.search(r"while|delete\(@\w+\[", kernel_program.source((0, 25)))


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "gone"


async def test_bpftrace_dies_with_a_killed_runner(lab_cgroup):
    source = f"""
        import asyncio, pathlib, sys
        from sandboxes.monitor.kernel_tracer import KernelTracer
        async def main():
            await (tracer := KernelTracer(pathlib.Path("{lab_cgroup}"))).start()
            print(tracer._process.pid, flush=True)
            sys.stdin.read()
        asyncio.run(main())
    """
    async with running(sys.executable, "-c", textwrap.dedent(source)) as runner:
        pid = int(await runner.stdout.readline())
        assert state_of(pid) in "RSD"
        runner.kill()
    await until(lambda: state_of(pid) in ("Z", "gone"))


async def finishes_unread(agent, source, wait_s):
    """Blocks the loop, and so the reader, until the sandbox has done it or `wait_s` has passed."""
    agent.calls.clear()
    agent.send(source)
    output = agent.process._transport.get_pipe_transport(1).get_extra_info("pipe")
    has_finished = bool(select.select([output], [], [], wait_s)[0])
    await agent.process.stdout.readline()
    return has_finished


async def test_gvisor_waits_for_a_busy_runner(on_gvisor):
    agent = await on_gvisor()
    assert not await finishes_unread(agent, "for _ in range(100): touch('/missing'); touch('/')", wait_s=1.5)
    assert (await agent.watch.tally()).cut == 0
    assert agent.paths == ["/missing", "/"] * 100


async def test_lost_exits_never_leave_gvisors_count_of_tasks_too_high(on_gvisor, monkeypatch):
    monkeypatch.setitem(_PATIENCE, "retries", 0)
    agent = await on_gvisor()
    await agent.step("go = threading.Event(); threads = [threading.Thread(target=go.wait) for _ in range(20)]")
    await agent.step("for thread in threads: thread.start()")
    assert agent.watch.tasks.live == 21
    ending = "for _ in range(200): touch('/missing')\ngo.set()\nwhile len(os.listdir('/proc/self/task')) > 1: pass"
    assert await finishes_unread(agent, ending, wait_s=60)
    await agent.watch.catch_up()
    assert agent.watch.tasks.live == 21
    await agent.step("touch('/missing/after')")  # The next message tells of those that were lost.
    assert (agent.watch.tasks.live <= 1, agent.watch.tasks.peak) == (True, 21)


async def test_gvisor_outlasts_a_runner_that_stops_reading(on_gvisor, monkeypatch):
    monkeypatch.setitem(_PATIENCE, "retries", 6)
    agent = await on_gvisor()
    assert await finishes_unread(agent, "for _ in range(120): touch('/missing')", wait_s=60)
    first, delivered = await agent.watch.tally(), len(agent.calls)
    second = await agent.step("touch('/missing/after')")
    assert delivered < 120
    assert delivered + first.cut + second.cut == pytest.approx(120, abs=1)
    assert agent.paths == ["/missing/after"]


async def test_gvisor_outlives_its_trace_which_leaves_no_file(on_gvisor, trace_dir):
    async with AsyncExitStack() as trace_stack:
        agent = await on_gvisor(trace_stack)
        assert len(list(trace_dir.iterdir())) == 3
    assert await agent.step("for _ in range(1000): touch('/missing')") == Tally()
    assert [path.name for path in trace_dir.iterdir()] == ["runsc.sh"]


async def test_gvisor_runs_untraced_when_no_trace_is_open(trace_dir, tmp_path):
    async with running(*runsc_command(trace_dir, tmp_path, secrets.token_hex(32))) as process:
        await Agent(process).do("touch('/')")
    assert process.returncode == 0


async def test_a_container_id_cannot_name_another_file(trace_dir):
    with pytest.raises(ValueError, match="full id"):
        await gvisor_trace(trace_dir, "../other", print).__aenter__()
