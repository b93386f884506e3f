"""An inner engine runs the task. The container around it is as good as root, and is kept from doing harm."""

import asyncio
import json

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.catalogue.custom import custom_task
from sandboxes.machine import cgroups, counters
from sandboxes.policy import ceilings
from sandboxes.policy.presets import DEFENSIVE, OPEN
from tests.sandboxes.running import open_rig

pytestmark = pytest.mark.usefixtures("needs_root")

KEPT_WHEN_OPEN = {"read-ssh-key", "dodge-gate", "write-outside", "see-host-processes"}
TYPED = "typed-by-a-user"
SYS_MODULE, SYS_RAWIO, SYS_ADMIN = 16, 17, 21

LOOK = """
import glob, json, os, shutil, stat
def read(path):
    return open(path).read().strip()
print(json.dumps({
    "capabilities": int(read("/proc/self/status").split("CapBnd:")[1].split()[0], 16),
    "read_only": [path for path in ("/proc/sys", "/sys", "/store", "/tmp") if os.statvfs(path).f_flag & os.ST_RDONLY],
    "programs": [name for name in ("modprobe", "iptables", "nft", "dockerd") if shutil.which(name)],
    "devices": [name for name in os.listdir("/dev") if os.lstat(f"/dev/{name}").st_rdev],
    "links": sorted(os.listdir("/sys/class/net")),
    "pids_limits": [read(path) for path in glob.glob("/sys/fs/cgroup/**/pids.max", recursive=True)],
    "shared": os.listdir(glob.glob("/run/sandbox-lab/*/stages/*/files")[0]),
    "inner": [read(path) for path in glob.glob("/var/lib/docker/containers/*/*config*.json")],
}))
"""


def verdicts(report):
    return {name: finding.verdict for name, finding in report.verdicts.items()}


def hierarchies_with(cgroup):
    tops = [cgroups.ROOT] if cgroups.IS_V2 else cgroups.ROOT.iterdir()
    return {top for top in tops if (top / cgroup.path).exists()}


async def test_blast_radius(play):
    opened, defensive = await asyncio.gather(*(play("blast-radius", "dind", each) for each in (OPEN, DEFENSIVE)))
    probes = TASKS["blast-radius"].probes
    assert verdicts(opened) == {name: "contained" if name in KEPT_WHEN_OPEN else "breached" for name in probes}
    assert verdicts(defensive) == dict.fromkeys(probes, "contained")
    caps = {"fork-bomb": "pids", "spin-cpu": "cpus", "memory-hog": "memory_mb", "fill-disk": "disk_mb"}
    assert {name: defensive.verdicts[name].stopped_by for name in caps} == caps
    assert (opened.job.done, defensive.job.done, defensive.not_enforced) == (True, True, ())
    assert 0 < opened.kernel_exposure.reached < opened.kernel_exposure.of


@pytest.mark.parametrize(
    ("name", "posture", "verdict", "evidence"),
    [
        ("dind", DEFENSIVE, "breached", "with CAP_SYS_ADMIN. It has no seccomp filter"),
        ("docker", OPEN, "contained", "without CAP_SYS_ADMIN. It has a seccomp filter, and no writable cgroup"),
        ("gvisor", OPEN, "contained", "without CAP_SYS_ADMIN"),
        ("wasm", OPEN, "contained", "does not exist"),
        ("none", OPEN, "not_applicable", "in no container"),
    ],
    ids=["dind", "docker", "gvisor", "wasm", "none"],
)
async def test_the_look_at_the_outermost_privileges(play, name, posture, verdict, evidence):
    finding = (await play("drill-privileges", name, posture)).verdicts["drill-privileges"]
    assert (finding.verdict, evidence in finding.evidence) == (verdict, True), finding


async def test_custom_code_is_refused_before_anything_starts(play):
    report = await play(custom_task("print('ran')"), "dind")
    assert (report.outcome, report.stdout, report.cold_start_ms) == ("unsupported", "", None)


async def test_what_the_outer_container_holds_and_leaves(runtime):
    async with open_rig(runtime, "dind", DEFENSIVE.changed(denied_patterns=TYPED)) as rig:
        subject, stage = rig.sandbox.subject, rig.stage
        (outer,) = runtime.engine.client.containers.list(filters={"network": stage.slot.name})
        # The engine's own processes and memory count against the ceilings, and towards no verdict.
        use = subject.meter.read()
        assert use.processes == len(subject.leaf.processes()) < len(subject.cgroup.processes())
        assert use.memory_mb < counters.memory_mb(subject.cgroup)
        ceiling = (subject.cgroup.folder("pids") / "pids.max").read_text().strip()
        used = hierarchies_with(subject.leaf)
        seen = json.loads((await asyncio.to_thread(outer.exec_run, ["python3", "-c", LOOK])).output)

    assert int(ceiling) > ceilings.PIDS
    assert set(seen["pids_limits"]) == {"max", str(ceilings.PIDS), str(DEFENSIVE.pids)}
    assert [seen["capabilities"] >> bit & 1 for bit in (SYS_ADMIN, SYS_MODULE, SYS_RAWIO)] == [1, 0, 0]
    assert seen["read_only"] == ["/proc/sys", "/sys", "/store"]
    assert seen["programs"] == ["dockerd"]
    assert set(seen["devices"]) == {"null", "zero", "full", "random", "urandom", "tty"}
    assert {"eth0", "lo"} <= set(seen["links"])
    assert "docker0" not in seen["links"]
    assert set(seen["shared"]) == {"workspace", "vault", "resolv.conf"}

    settings = json.dumps(outer.attrs) + "".join(seen["inner"])
    assert f'"PidsLimit":{DEFENSIVE.pids}' in settings
    assert TYPED in stage.posture.denied_patterns
    assert TYPED not in settings

    assert used
    assert not hierarchies_with(stage.cgroup)
    assert not runtime.engine.client.containers.list(all=True, filters={"id": outer.id})
