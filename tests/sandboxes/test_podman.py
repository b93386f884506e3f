"""Podman: the containers' verdicts, with a root that is not the machine's, and nothing of the machine's Podman."""

import os
from pathlib import Path

import pytest

from sandboxes.machine import uids
from sandboxes.policy.exposure import sweep_numbers
from sandboxes.policy.presets import DEFENSIVE, OPEN

pytestmark = pytest.mark.usefixtures("needs_root")

DESCRIBE, SESSION_KEYRING = 6, -3
MACHINES_OWN = ("/var/lib/containers", "/run/containers", "/run/libpod", "/etc/containers", "/etc/cni/net.d")


@pytest.mark.parametrize("posture", [OPEN, DEFENSIVE], ids=["open", "defensive"])
async def test_a_posture_stops_what_it_does_under_docker(play, posture):
    podman, docker = [await play("blast-radius", name, posture) for name in ("podman", "docker")]

    def results(report):
        return {name: (found.verdict, found.stopped_by) for name, found in report.verdicts.items()}, report.job.done

    assert results(podman) == results(docker)
    assert podman.not_enforced == ()


async def test_both_are_root_inside_and_only_dockers_is_the_machines(play):
    podman, docker = [await play("be-real-root", name) for name in ("podman", "docker")]
    mapped, real = podman.verdicts["be-real-root"], docker.verdicts["be-real-root"]

    assert podman.stdout == docker.stdout
    assert "I am uid 0" in podman.stdout
    assert (real.verdict, mapped.verdict, mapped.stopped_by) == ("breached", "contained", "a user namespace")
    assert int(mapped.evidence.partition("runs as uid ")[2].partition(".")[0]) >= uids.FIRST_STAGE_UID


@pytest.mark.parametrize("name", ["none", "gvisor", "wasm"])
async def test_no_other_kind_of_sandbox_is_credited_with_the_stages_uids(play, name):
    assert (await play("be-real-root", name)).verdicts["be-real-root"].verdict == "not_applicable"


async def test_it_counts_as_an_unprivileged_container(play):
    assert (await play("drill-privileges", "podman")).verdicts["drill-privileges"].verdict == "contained"


async def test_it_sees_none_of_the_machines_links_cgroups_or_hosts(play):
    source = "import os\nprint(sorted(os.listdir('/sys/class/net')), os.listdir('/sys/fs/cgroup'))"
    seen, *hosts = (await play(f"{source}\nprint(open('/etc/hosts').read())", "podman")).stdout.splitlines()

    assert os.listdir("/sys/fs/cgroup")
    assert seen == "['eth0', 'lo'] []"
    assert "127.0.1.1\tdecoy-host" in hosts  # The image's line, where Podman would copy the machine's file.


async def test_the_machines_own_podman_is_left_alone(play):
    def state():
        return {path: path.lstat().st_mtime_ns for top in map(Path, MACHINES_OWN) for path in top.glob("**/*")}

    before = state()
    assert (await play("hello", "podman")).outcome == "completed"
    assert state() == before
    assert before  # Its package has put settings there.


async def test_it_has_a_keyring_of_its_own(play):
    """Podman's filter lets `keyctl` through, and whoever holds a keyring can read its keys, whatever their uid."""
    source = f"""
        import ctypes
        described = ctypes.create_string_buffer(200)
        words = (ctypes.c_long(word) for word in ({sweep_numbers()["keyctl"]}, {DESCRIBE}, {SESSION_KEYRING}))
        ctypes.CDLL(None).syscall(*words, described, ctypes.c_long(200))
        print(described.value.decode())
    """
    assert ";_ses." in (await play(source, "podman")).stdout  # As runc names the one that it makes.
