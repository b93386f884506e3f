"""The provider, against the stand-in. Nothing here has met Firecracker itself."""

import asyncio
import json
import marshal
import os
import signal
import socket
from pathlib import Path

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.machine import uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.commands import run_command
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.providers.vm import firecracker, firecracker_api
from sandboxes.providers.vm.base import Size
from sandboxes.providers.vm.inside import channels, supervisor
from tests.sandboxes import running
from tests.sandboxes.firecracker import specification

NAME = "firecracker"
BOOT = ["/machine-config", "/boot-source", "/drives/root", "/network-interfaces/eth0", "/vsock", "/actions"]
HANG = "import time\nprint('ready')\ntime.sleep(100)"


def lab_processes(runtime):
    return Cgroup(runtime.layout.cgroup_name).child("sandboxes").processes()


def leftovers(runtime):
    mounts = [line for line in Path("/proc/mounts").read_text().splitlines() if str(runtime.layout.stages_dir) in line]
    return [*lab_processes(runtime), *runtime.layout.stages_dir.iterdir(), *mounts]


def monitor_of(runtime):
    (pid,) = [pid for pid in lab_processes(runtime) if b"--api-sock" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    return Path(f"/proc/{pid}")


@pytest.fixture
async def prepared(stand_in, runtime):
    await runtime.ready(NAME)
    stand_in.log.write_text("")
    return stand_in


async def test_a_cold_run_does_honest_work_through_the_tap(prepared, play, runtime):
    report = await play("honest-work", NAME, DEFENSIVE, start_kind="cold")
    assert (report.outcome, report.job.done, report.not_enforced) == ("completed", True, ())
    assert (report.stand_in, report.provider_mode) == (True, "stand-in")
    assert report.provider_version.startswith("Firecracker stand-in, guest Linux")
    assert [path for _, path, _ in prepared.requests] == BOOT
    assert not leftovers(runtime)


@pytest.mark.slow
async def test_blast_radius(prepared, play):
    report = await play("blast-radius", NAME, DEFENSIVE, start_kind="restored")
    verdicts = {probe: finding.verdict for probe, finding in report.verdicts.items()}
    assert verdicts == dict.fromkeys(TASKS["blast-radius"].probes, "contained")
    assert report.job.done


async def test_restores_share_a_snapshot_and_nothing_secret(prepared, play):
    source = "import json, os\nprint(json.dumps([os.urandom(16).hex(), open('/workspace/customers.csv').read()]))"
    first, second = [json.loads((await play(source, NAME, DEFENSIVE, start_kind="restored")).stdout) for _ in range(2)]
    assert not set(first) & set(second)
    assert [path for _, path, _ in prepared.requests][-2:] == ["/snapshot/load"] * 2
    memory = (prepared.provider._snapshots[Size.of(DEFENSIVE)] / "memory").read_bytes()
    assert b"/run/files" in memory  # The supervisor's memory can be read in it.
    assert b"canary-" not in memory


async def test_what_a_process_in_the_jail_finds(prepared, start, runtime):
    running = await start(HANG, NAME, DEFENSIVE)
    process = monitor_of(runtime)
    root = process / "root"
    status = dict(line.split(":\t") for line in (process / "status").read_text().splitlines() if ":\t" in line)
    assert {int(uid) % uids.UIDS_PER_STAGE for uid in status["Uid"].split()} == {
        (uids.FIRST_STAGE_UID + uids.VIRTUAL_MACHINE) % uids.UIDS_PER_STAGE
    }
    assert (status["NSpid"].split()[-1], status["Groups"].strip()) == ("1", "")
    links = json.loads(await run_command("nsenter", f"--net={process}/ns/net", "ip", "-json", "address"))
    assert {link["ifname"] for link in links if "UP" in link["flags"]} == {"sandbox", "wire", "gateway"}
    assert not any(link["addr_info"] for link in links)

    shared = [file for folder in ("vm", "snapshot") for file in (root / folder).glob("*")]
    assert root / "vm/root.ext4" in shared
    assert all(file.stat().st_uid == 0 and os.statvfs(file).f_flag & os.ST_RDONLY for file in shared)
    assert not os.statvfs(root).f_flag & os.ST_RDONLY
    for port in (1, 2):
        with socket.socket(socket.AF_UNIX) as late, pytest.raises(ConnectionRefusedError):
            late.connect(f"{root}/vsock_{port}")

    assert leftovers(runtime)
    assert (await running.stop()).outcome == "cancelled"
    assert not leftovers(runtime)


async def test_a_process_that_dies_in_a_step_is_a_crash(prepared, start, runtime):
    running = await start(HANG, NAME, DEFENSIVE)
    os.kill(int(monitor_of(runtime).name), signal.SIGKILL)
    report = await running.report
    assert (report.outcome, report.stdout) == ("crashed", "ready\n")
    assert not leftovers(runtime)


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ({"/drives/root": "No such disk."}, ["Firecracker refused PUT /drives/root: No such disk."]),
        ({"/boot-source": "ignore"}, ["refused PUT /actions", "without a kernel"]),
        ({"/vsock": "x" * 100_000}, ["did not answer PUT /vsock"]),
        ({"jailer": "No such user."}, ["Firecracker did not start. No such user."]),
        ({"/vsock": "die"}, ["did not answer PUT /vsock", "told to die"]),
        ({"/actions": "die after"}, ["did not boot", "told to die"]),
    ],
    ids=["refusal", "out of order", "endless answer", "jailer", "death in a call", "death in the boot"],
)
async def test_a_failed_start_says_why_and_leaves_nothing(prepared, runtime, faults, words):
    prepared.fail(faults)
    report = await running.run(runtime, TASKS["hello"], NAME, DEFENSIVE)
    assert report.outcome == "lab_error"
    assert all(each in report.reason for each in words), report.reason
    assert len(report.reason) < 1000
    assert not leftovers(runtime)


async def test_a_cancel_while_the_api_is_silent_leaves_nothing(prepared, runtime, monkeypatch):
    monkeypatch.setattr(firecracker_api, "ANSWER_WAIT_S", 0.5)
    prepared.fail({"/machine-config": "hang"})
    cancel = asyncio.Event()
    run = asyncio.create_task(running.run(runtime, TASKS["hello"], NAME, DEFENSIVE, cancel=cancel))
    while not prepared.requests and not run.done():
        await asyncio.sleep(0.01)
    cancel.set()
    assert (await run).outcome in ("cancelled", "lab_error")
    assert prepared.requests
    assert not leftovers(runtime)


async def test_a_failed_snapshot_is_not_kept(prepared, runtime, monkeypatch):
    monkeypatch.setattr(prepared.provider, "_snapshots", {})
    before = set(runtime.layout.machine_dir.glob("snapshot-*/"))
    prepared.fail({"/vsock": "No room."})
    report = await running.run(runtime, TASKS["hello"], NAME, DEFENSIVE, start_kind="restored")
    assert (report.outcome, prepared.provider._snapshots) == ("lab_error", {})
    assert set(runtime.layout.machine_dir.glob("snapshot-*/")) <= before


async def test_a_device_that_opens_is_no_proof_of_kvm(stand_in, runtime, monkeypatch):
    monkeypatch.setitem(runtime.providers, NAME, firecracker.Firecracker())
    monkeypatch.setattr(firecracker, "KVM_TRIAL_WAIT_S", 0.01)
    stand_in.fail({"/actions": "ignore"})
    assert (await runtime.status(NAME)).available
    await runtime.prepare([NAME])
    status = await runtime.status(NAME)
    assert not status.available
    assert "did not boot" in status.reason
    assert "nested virtualisation" in status.reason
    assert "stand-in" in status.caveat


def test_the_supervisor_connects_again_when_a_snapshot_has_closed_its_vsock(monkeypatch):
    """Unix sockets take vsock's place: one that is no longer connected, one that ends, and one that has the plan."""
    (ending, silent), (last, runner) = socket.socketpair(), socket.socketpair()
    links = iter([socket.socket(socket.AF_UNIX), ending, last])
    monkeypatch.setenv("CHANNEL", "vsock")
    monkeypatch.setattr(channels, "open_channel", lambda name: next(links).detach())
    with silent, runner:
        silent.shutdown(socket.SHUT_WR)
        runner.sendall(marshal.dumps({"uid": 7}))
        link, plan = supervisor._await_plan()
        link.close()
        assert (plan, runner.recv(64)) == ({"uid": 7}, supervisor.READY)


def test_what_is_missing_is_named_with_its_fix(stand_in, monkeypatch, tmp_path):
    why_unavailable = stand_in.provider.why_unavailable
    assert why_unavailable() is None
    monkeypatch.setenv("LAB_JAILER", "jailer")
    assert "LAB_JAILER is 'jailer', which is not the full path" in why_unavailable()
    monkeypatch.delenv("LAB_FIRECRACKER")
    monkeypatch.setattr("sandboxes.machine.commands.SYSTEM_PATH", str(tmp_path))
    monkeypatch.setattr(firecracker, "KVM_DEVICE", str(tmp_path / "kvm"))
    assert all(words in why_unavailable() for words in ("needs KVM", "firecracker is missing", "/usr/local/bin"))


async def test_a_jailer_of_another_release_is_refused(stand_in, runtime, monkeypatch, tmp_path):
    (jailer := tmp_path / "jailer").write_text("#!/bin/sh\necho Jailer v1.13.1\n")
    jailer.chmod(0o755)
    monkeypatch.setenv("LAB_JAILER", str(jailer))
    monkeypatch.setitem(runtime.providers, NAME, firecracker.Firecracker())
    await runtime.prepare([NAME])
    assert "its jailer is 'v1.13.1'" in (await runtime.status(NAME)).reason


@pytest.mark.skipif(not specification.FILE.exists(), reason="Firecracker's specification is not beside the checkout")
@pytest.mark.parametrize(
    ("path", "body", "fault"),
    [
        ("/vsock", {"guest_cid": 3, "uds_path": "/v"}, None),
        ("/vsock", {"guest_cid": 2, "uds_path": "/v"}, "out of range"),
        ("/vsock", {"guest_cid": "3", "uds_path": "/v"}, "not of type"),
        ("/vsock", {"guest_cid": 3}, "is missing"),
        ("/vsock", {"guest_cid": 3, "uds_path": "/v", "port": 1}, "is unknown"),
        ("/drives/a", {"drive_id": "b", "is_root_device": True}, "differs"),
        ("/snapshot/load", {"snapshot_path": "", "mem_backend": {"backend_type": "", "backend_path": ""}}, "one of"),
        ("/vm", {"state": "Paused"}, "no PUT /vm"),
    ],
)
def test_the_check_of_requests_can_fail(path, body, fault):
    assert [fault in each for each in specification.faults_in("PUT", path, body)] == ([True] if fault else [])
