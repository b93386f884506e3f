"""What most users meet first: a new Debian 13 with KVM, a clean clone of the last commit, and the README's command.

The guest has none of the lab's packages, and fetches them through this machine. Its processor emulates AMD's
virtualisation, so it has KVM, and no time taken there means anything.
"""

import json
import os
import platform
import re

import pytest

from labapp.runs.launching.forms import DEFAULT_PROVIDERS, DEFAULT_TASK
from sandboxes.machine.layout import Layout
from tests.deployment.guest import call, ensure_system, open_guest
from tests.live import CHECKOUT, lab, verdicts_of

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(4 * 3600),
    pytest.mark.skipif(os.geteuid() != 0, reason="needs root"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest is made on x86-64"),
]

# While it is idle its clock keeps real time, or it would give up on every download.
HARDWARE = "-icount shift=0,sleep=on -cpu max -nic user,model=virtio-net-pci,ipv6=off"
CLONE, TRUSTED = "home/teacher/sandbox-lab", "etc/ssl/certs/ca-certificates.crt"
PROLOGUE = f"""ip link set lo up
ip link set "$(ls /sys/class/net | grep -v lo)" name outside up
ip address add 10.0.2.15/24 dev outside
ip route add default via 10.0.2.2
echo nameserver 10.0.2.3 >/etc/resolv.conf
useradd teacher
chown -R teacher: /home/teacher
echo 'teacher ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/teacher
cd /{CLONE}
"""
FIRST_COMMAND = re.search(r"```sh\n(.*?) *#", (CHECKOUT / "README.md").read_text())[1]
FIRST_LOOK = f"run --task={DEFAULT_TASK} --json"
SCRIPT = f"""
    ls /etc/systemd/*/*.wants/* >/job/enabled-before.txt
    systemd-run --unit=first --uid=teacher --same-dir --property=StandardOutput=file:/job/up.txt {FIRST_COMMAND}
    tail --follow --retry /job/up.txt &
    set +x
    until grep -qs Ctrl-C /job/up.txt; do systemctl is-active --quiet first; sleep 5; done
    set -x
    /var/cache/sandbox-lab/venv-*/bin/python -B -m tests.deployment.first_launch /job/up.txt >/job/launch.json
    kill -INT "$(systemctl show --value --property=MainPID first)"
    while systemctl is-active --quiet first; do sleep 1; done
    ls /etc/systemd/*/*.wants/* >/job/enabled-after.txt
    ls /sys/fs/cgroup >/job/cgroups.txt
    ./lab {FIRST_LOOK} --provider=podman --provider=v8 --posture=open --posture=defensive >/job/more.json
    runsc flags 2>/job/runsc.txt
    for start in cold restored; do
        ./lab {FIRST_LOOK} --provider=microvm --posture=defensive --start=$start >/job/$start.json
    done
"""


def furnish(root):
    call("git", "-c", "safe.directory=*", "clone", "--quiet", "--no-hardlinks", CHECKOUT, root / CLONE)
    call(
        "cp", "--remove-destination", f"/{TRUSTED}", root / TRUSTED
    )  # A package mirror may have an authority of its own.


@pytest.fixture(scope="module")
async def job(lab_data_dir, tmp_path_factory):
    """One boot serves every test, since it takes over half an hour."""
    system = await ensure_system(
        Layout(lab_data_dir), "trixie", ("sudo", "ca-certificates", "iproute2", "udev", "kmod")
    )
    with open_guest(system, furnish, HARDWARE, PROLOGUE) as guest:
        return guest.run(SCRIPT, tmp_path_factory.mktemp("debian-13"))


def assert_as_here(report, posture):
    here = lab(*FIRST_LOOK.split(), f"--provider={report['provider']}", f"--posture={posture}")
    here = json.loads(here.stdout)
    assert verdicts_of(report) == verdicts_of(here)
    assert (report["job"]["done"], report["unseen_signals"]) == (here["job"]["done"], here["unseen_signals"])


def test_the_default_launch_gives_this_machines_verdicts(job):
    runs = json.loads((job / "launch.json").read_text())

    assert {(run["provider"], run["posture_name"]) for run in runs} == {
        (provider, posture) for provider in DEFAULT_PROVIDERS for posture in ("open", "defensive")
    }
    for run in runs:
        assert_as_here(run, run["posture_name"])


def test_gvisor_has_its_own_network_stack_and_its_faster_platform(job):
    modes = {
        run["provider_mode"] for run in json.loads((job / "launch.json").read_text()) if run["provider"] == "gvisor"
    }

    assert modes == {"its own network stack"}
    assert '(default "systrap")' in (job / "runsc.txt").read_text()


def test_podman_and_v8_give_this_machines_verdicts(job):
    reports = json.loads((job / "more.json").read_text())["runs"]

    assert [report["provider"] for report in reports] == ["podman", "podman", "v8", "v8"]
    for report, posture in zip(reports, ("open", "defensive") * 2, strict=True):
        assert_as_here(report, posture)


def test_no_service_was_enabled_for_the_system_or_for_its_users(job):
    assert "Created symlink '/etc/systemd/user/" in (job / "up.txt").read_text()
    assert (job / "enabled-after.txt").read_text() == (job / "enabled-before.txt").read_text()


def test_ctrl_c_stops_it_clean(job):
    assert "Stopped." in (job / "up.txt").read_text()
    assert "sandbox-lab" not in (job / "cgroups.txt").read_text()


@pytest.mark.parametrize("start", ["cold", "restored"])
def test_a_microvm_runs_on_kvm(job, start):
    report = json.loads((job / f"{start}.json").read_text())

    assert report["start_kind"] == start
    assert_as_here(report, "defensive")
    if report["provider_mode"] != "KVM":
        pytest.skip("the guest's KVM failed the lab's trial, as QEMU's emulation of it often does")
