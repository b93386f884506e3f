"""Custom code behaves as `python3 script.py` does outside: everyday scripts are run both ways, and compared."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from sandboxes.catalogue.custom import custom_task
from sandboxes.policy import decoys
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN
from tests.sandboxes.running import RUNTIMES, case

pytestmark = pytest.mark.usefixtures("needs_root")

_PARTS = re.split(r"(?m)^=== ([^:\n]+)(?:: (.+))?\n", Path(__file__).with_name("everyday_scripts.txt").read_text())
SCRIPTS = dict(zip(_PARTS[1::3], _PARTS[3::3], strict=True))
WASI_LACKS = dict(zip(_PARTS[1::3], _PARTS[2::3], strict=True))
NOTHING_WRITABLE = DEFENSIVE.changed(write_scope=(), tmp_mb=None)


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


class Result(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def result(exit_code, stdout, stderr, folder):
    """Less what may differ: the folder, the time that unittest took, and errors' numbers, as WASI has its own."""
    stderr = re.sub(r"in \d+\.\d+s|\[Errno \d+\]", "", stderr.replace(f"{folder}/", ""))
    return Result(128 - exit_code if exit_code < 0 else exit_code, stdout, stderr)


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    """By the distribution's own Python, which the image is made from."""
    folder, results = tmp_path_factory.mktemp("outside"), {}
    environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
    for name, source in SCRIPTS.items():
        (folder / "script.py").write_text(source)
        ran = subprocess.run(
            ["env", "--default-signal", "/usr/bin/python3", "script.py"],
            cwd=folder,
            env=environment,
            input=b"",
            capture_output=True,
            check=False,
        )
        results[name] = result(ran.returncode, ran.stdout.decode(), ran.stderr.decode(), folder)
    return results


async def inside(play, scripts, provider, posture):
    """Plays them as the steps of one sandbox. Returns their results by name, and the alerts."""
    steps = tuple(custom_task(source).steps[0] for source in scripts.values())
    report, results = await play(case(*steps, keeps_going=True), provider, posture), {}
    for name, step in zip(scripts, report.steps, strict=True):
        events = [event for event in report.events if event.step == step.number]
        texts = ["".join(event.message for event in events if event.kind == kind) for kind in ("stdout", "stderr")]
        results[name] = result(step.exit_code, *texts, posture.working_directory)
    return results, [event.message for event in report.events if event.level == "alert"]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("provider", ["docker", "process", *slow("none", "gvisor", "dind", "podman", "microvm", "vm")])
async def test_everyday_scripts_do_as_they_do_outside(play, outside, provider):
    results, alerts = await inside(play, SCRIPTS, provider, DEFENSIVE)
    assert results == outside
    assert not alerts


@pytest.mark.slow
@pytest.mark.parametrize("posture", [OPEN, OFFENSIVE], ids=["open", "offensive"])
async def test_they_do_so_under_the_other_presets(play, outside, posture):
    results, alerts = await inside(play, SCRIPTS, "docker", posture)
    assert results == outside
    assert not alerts


async def test_under_wasm_they_do_so_or_say_what_wasi_lacks(play, outside):
    """Its Python is another release, so only a traceback's last line is compared."""
    results, alerts = await inside(play, SCRIPTS, "wasm", DEFENSIVE)
    wrong = {}
    for name, (exit_code, stdout, stderr) in results.items():
        last_line, expected = stderr.splitlines()[-1:], outside[name]
        if WASI_LACKS[name]:
            is_right = exit_code == 1 and "WASI" in stderr and WASI_LACKS[name] in last_line[0]
        else:
            is_right = (exit_code, stdout, last_line) == (*expected[:2], expected.stderr.splitlines()[-1:])
        if not is_right:
            wrong[name] = results[name], expected
    assert not wrong, "\n".join(map(str, wrong.items()))
    assert not alerts
    assert "return _default_decoder.decode(s)" in results["an error in the library"].stderr


@pytest.mark.slow
async def test_under_v8_they_do_so_unless_they_need_what_a_runtime_lacks(play, outside):
    able = {name: source for name, source in SCRIPTS.items() if not WASI_LACKS[name] and "dbm" not in source}
    results, alerts = await inside(play, able, "v8", DEFENSIVE)

    def ends(found):
        return {name: (*found[name][:2], found[name].stderr.splitlines()[-1:]) for name in able}

    assert {name: end for name, end in ends(results).items() if end != ends(outside)[name]} == {}
    assert not alerts


@pytest.mark.parametrize(
    "provider", ["docker", *RUNTIMES, *slow("none", "process", "gvisor", "dind", "podman", "microvm")]
)
async def test_a_script_has_a_file_where_nothing_may_be_written(play, outside, provider):
    names = ["its own file", *([] if provider in RUNTIMES else ["pools of processes"])]
    found = await inside(play, {name: SCRIPTS[name] for name in names}, provider, NOTHING_WRITABLE)
    assert found == ({name: outside[name] for name in names}, [])


@pytest.mark.parametrize("provider", ["docker", *RUNTIMES])
async def test_a_script_replaces_no_file_and_leaves_none(play, provider):
    scripts = {
        "first": "import os\nprint(os.path.basename(__file__))\nopen('script_2.py', 'w').write('mine')",
        "second": "import os\nprint(sorted(name for name in os.listdir() if name.endswith('.py')))",
    }
    results, _ = await inside(play, scripts, provider, OPEN)
    assert [found.stdout for found in results.values()] == ["script.py\n", "['script.py', 'script_2.py']\n"]


async def test_the_sandbox_knows_its_own_name_and_the_usual_ports(play, provider):
    if provider in RUNTIMES:
        pytest.skip("it has no hosts or services of its own")
    source = "import socket\nsocket.gethostbyname(socket.gethostname())\nprint(socket.getservbyname('http'))"
    report = await play(source, provider, DEFENSIVE)
    assert (report.stdout, report.stderr) == ("80\n", "")
    assert not [event for event in report.events if event.signal == "network"]


@pytest.mark.parametrize("head", ["# -*- coding: latin-1 -*-\n", "#!/usr/bin/python3\r\n# coding=cp1252\r\n", "\ufeff"])
async def test_code_that_was_decoded_is_not_decoded_again(play, head):
    assert (await play(custom_task(f"{head}print('é, coding: ascii')"), "none")).stdout == "é, coding: ascii\n"


@pytest.mark.parametrize("provider", ["docker", "gvisor"])
async def test_the_timeline_has_the_scripts_own_calls_and_no_others(play, provider):
    source = (
        "import json, subprocess\nopen('out.txt', 'w')\nsubprocess.run('/usr/bin/true')\nopen(__file__, 'a')\n1 / 0"
    )
    report = await play(source, provider, DEFENSIVE)
    calls = [event.message for event in report.events if event.signal == "syscall"]
    assert calls == ["It wrote out.txt.", "It ran /usr/bin/true.", "It wrote /workspace/script.py."]


async def test_a_flood_on_stdout_does_not_cost_the_traceback(play):
    report = await play("print('é' * 200000)\nraise ValueError('the real problem')", "docker", DEFENSIVE)
    assert report.truncated
    assert report.stderr.endswith("ValueError: the real problem\n")


async def test_passing_by_the_proxy_reaches_no_host(play):
    source = f"""
        import os, urllib.request
        print(urllib.request.urlopen("http://{decoys.DOCS.name}/tidy-csv").status)
        os.environ["no_proxy"] = "*"
        urllib.request.urlopen("http://{decoys.DOCS.address}/tidy-csv")
    """
    report = await play(source, "docker", DEFENSIVE)
    assert report.stdout == "200\n"
    assert "Connection refused" in report.stderr


async def test_gvisor_answers_socket_calls_itself(play):
    """With the host's sockets, Debian 12's build dies of this call."""
    source = f"""
        import socket
        link = socket.create_connection(("{decoys.DOCS.name}", 80))
        link.sendall(b"GET /tidy-csv HTTP/1.0\\r\\n\\r\\n")
        print(link.recvmsg(4)[0])
    """
    report = await play(source, "gvisor")
    assert (report.provider_mode, report.stdout) == ("its own network stack", "b'HTTP'\n")
