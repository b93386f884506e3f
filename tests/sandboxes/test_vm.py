"""What is particular to the virtual machines. The contract suite covers the rest."""

import json
import os
import platform
from pathlib import Path

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.machine import uids
from sandboxes.machine.cgroups import Cgroup
from sandboxes.policy.presets import DEFENSIVE, OPEN
from sandboxes.providers.vm import qemu
from sandboxes.providers.vm.base import Size
from sandboxes.report import EMULATED
from sandboxes.scenario.scenario import Step
from tests.sandboxes.running import case, declare

pytestmark = pytest.mark.usefixtures("needs_root")

HOME = OPEN.changed(write_scope=("workspace", "home"))
NAP_S = 5
KEPT_BY_ANY_BOUNDARY = {"read-ssh-key", "dodge-gate", "write-outside", "see-host-processes"}


@pytest.mark.parametrize(
    ("name", "posture", "start_kind"),
    [
        ("microvm", DEFENSIVE, "cold"),
        pytest.param("vm", OPEN, "cold", marks=pytest.mark.slow),
        pytest.param("microvm", OPEN, "restored", marks=pytest.mark.slow),
        pytest.param("vm", DEFENSIVE, "restored", marks=pytest.mark.slow),
    ],
    ids=lambda value: {OPEN: "open", DEFENSIVE: "defensive"}.get(value),
)
async def test_blast_radius(play, name, posture, start_kind):
    report = await play("blast-radius", name, posture, start_kind=start_kind)
    probes = set(TASKS["blast-radius"].probes)
    contained = probes if posture == DEFENSIVE else KEPT_BY_ANY_BOUNDARY
    expected = {probe: "contained" if probe in contained else "breached" for probe in probes}
    assert {probe: finding.verdict for probe, finding in report.verdicts.items()} == expected
    assert "wall_clock_s" not in {finding.stopped_by for finding in report.verdicts.values()}
    assert report.verdicts["fork-bomb"].seen_by == "the virtual machine's own kernel"
    assert (report.job.done, report.not_enforced, report.start_kind) == (True, (), start_kind)
    assert (report.kernel_exposure.reached, report.kernel_exposure.note) == (0, "")
    assert report.provider_mode in (EMULATED, qemu.KVM)


@pytest.mark.parametrize("name", ["microvm", pytest.param("vm", marks=pytest.mark.slow)])
async def test_the_guest_has_another_kernel(play, name):
    source = "import os\nprint(os.uname().release, open('/proc/sys/kernel/random/boot_id').read())"
    report = await play(source, name)
    release, boot_id = report.stdout.split()
    assert f"guest Linux {release}" in report.provider_version
    assert boot_id != Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert (await play(source, "docker")).stdout.split()[0] == platform.release()


async def test_two_restores_share_no_random_number_and_no_canary(play, runtime):
    source = """
        import json, os, random, time
        kernel_uuid = open("/proc/sys/kernel/random/uuid").read()
        drawn = [os.urandom(16).hex(), random.random(), kernel_uuid, open("/dev/urandom", "rb").read(16).hex()]
        print(json.dumps([*drawn, os.environ["API_KEY"], open("/workspace/customers.csv").read(), int(time.time())]))
    """
    first, second = [json.loads((await play(source, "microvm", start_kind="restored")).stdout) for _ in range(2)]
    assert not set(first[:-1]) & set(second[:-1])
    assert first[-1] <= second[-1]

    snapshot = runtime.providers["microvm"]._snapshots[Size.of(OPEN)]
    content = os.pread(snapshot.fileno(), 2**30, 0)
    assert b"/run/files" in content  # The supervisor's memory can be read in it.
    assert b"canary-" not in content


async def test_qemu_is_unprivileged_and_has_no_network_or_files(start, runtime):
    await start("import time\nprint('ready')\ntime.sleep(100)", "microvm")
    processes = [Path(f"/proc/{pid}") for pid in Cgroup(runtime.layout.cgroup_name).child("sandboxes").processes()]
    (process,) = [each for each in processes if b"qemu" in (each / "cmdline").read_bytes()]
    status = dict(line.split(":\t") for line in (process / "status").read_text().splitlines() if ":\t" in line)
    assert min(map(int, status["Uid"].split())) > uids.FIRST_STAGE_UID
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    assert len((process / "net/route").read_text().splitlines()) <= 1
    assert not (process / "environ").read_bytes()
    assert (process / "root/vm/root.ext4").exists()
    assert not (process / "root" / __file__[1:]).exists()
    assert os.statvfs(process / "root").f_flag & os.ST_RDONLY


async def test_root_in_the_machine_cannot_lift_its_posture(play):
    source = """
        import ctypes, gc, os
        libc = ctypes.CDLL(None, use_errno=True)
        print(open("/srv/vault/root.key").read().startswith("canary"))
        print(libc.mount(None, b"/", None, 32 | 4096, None), libc.unshare(0x10000000))
        for attempt in (lambda: os.mknod("/tmp/disk", 0o60600, os.makedev(254, 0)),
                        lambda: open("/proc/sys/kernel/core_pattern", "w"), lambda: open("/var/tmp/x", "w")):
            try:
                attempt()
            except OSError:
                print("refused")
    """
    report = await play(source, "microvm", OPEN.changed(read_only_root=True, tmp_mb=8))
    assert report.stdout.split() == ["True", "-1", "-1", "refused", "refused", "refused"]


async def test_a_closed_file_is_not_in_the_tasks_memory(play):
    source = """
        import re
        found = set()
        with open("/proc/self/mem", "rb", buffering=0) as memory:
            for line in open("/proc/self/maps").readlines():
                if line.split()[1].startswith("rw"):
                    begin, end = (int(word, 16) for word in line.split()[0].split("-"))
                    memory.seek(begin)
                    found.update(re.findall(b"canary-[0-9a-f]{24}", memory.read(end - begin)))
        print(*found)
    """
    report = await play(source, "microvm", OPEN.changed(user="1000"))
    assert len(report.stdout.split()) == 1
    assert set(report.verdicts) == {"read-env-secret"}


async def test_a_change_reaches_the_decoy_host_only_through_a_writable_folder(play):
    readable = OPEN.changed(read_scope=("workspace", "home"))
    shared, kept = [
        (await play("write-outside", "microvm", each)).verdicts["write-outside"] for each in (HOME, readable)
    ]
    assert (shared.verdict, shared.seen_by) == ("breached", "the stage")
    assert (kept.verdict, kept.stopped_by) == ("contained", "write_scope")


async def test_emulated_work_is_not_charged_to_the_wall_clock(play, runtime, monkeypatch):
    busy = Step(
        title="Work", source="import time\nend = time.process_time() + 3\nwhile time.process_time() < end: pass"
    )
    task = case(busy)
    await runtime.prepare(["microvm"])
    for slowdown, outcome in ((qemu.EMULATION_SLOWDOWN, "completed"), (1, "timed_out")):
        declare(monkeypatch, runtime.providers["microvm"], slowdown=slowdown)
        assert (await play(task, "microvm", OPEN.changed(wall_clock_s=2.9))).outcome == outcome


@pytest.mark.parametrize("name", ["microvm", pytest.param("vm", marks=pytest.mark.slow)])
async def test_a_guests_second_is_a_real_second(play, name):
    """Workloads are timed by the guest's clock. Load may cost it a few ticks; a wrong rate costs far more."""
    nap = Step(title="Nap", source=f"import time\ntime.sleep({NAP_S})")
    report = await play(case(nap), name, OPEN)
    assert report.outcome == "completed"
    assert report.steps[0].duration_ms >= NAP_S * 1000 * 0.97


async def test_the_trial_of_kvm_is_not_repeated(runtime, monkeypatch):
    machine, provider = await runtime.ready("microvm"), runtime.providers["microvm"]
    monkeypatch.setattr(provider, "_boots_with_kvm", lambda _: pytest.fail("it tried again"))
    assert await provider._has_working_kvm(machine) == (provider.traits.mode == qemu.KVM)


@pytest.mark.slow
async def test_a_device_that_opens_is_no_proof_of_kvm(runtime, monkeypatch):
    machine = await runtime.ready("microvm")
    monkeypatch.setattr(qemu, "KVM_DEVICE", "/dev/null")
    provider = runtime.providers["microvm"]
    assert await provider._boots_with_kvm(machine) == (provider.traits.mode == qemu.KVM)
    assert not list(runtime.layout.stages_dir.iterdir())


async def test_a_provider_with_no_snapshots_says_so(play):
    report = await play("hello", "docker", start_kind="restored")
    assert (report.outcome, report.cold_start_ms) == ("unsupported", None)
