"""The lab on cgroup v2 alone, which most machines have and the tests' own may not.

The guest has no network. It borrows this machine's checkout, virtual environment and sandbox image.
"""

import json
import os
import platform
import re
import shlex
import shutil
import sys
from xml.etree import ElementTree

import pytest
import yaml

from labapp.cli.needs import SITE_PROGRAMS
from sandboxes.machine.image import ensure_image
from sandboxes.machine.layout import Layout
from sandboxes.machine.prerequisites import ROOT_PROGRAMS, SECCOMP_PACKAGE
from tests.deployment.guest import call, ensure_system, open_guest
from tests.live import CHECKOUT, lab, verdicts_of

HERE = (*map(platform.freedesktop_os_release().get, ("ID", "VERSION_ID")), platform.machine())
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(os.geteuid() != 0, reason="needs root"),
    pytest.mark.skipif(HERE != ("debian", "12", "x86_64"), reason="the guest is made on Debian 12, on x86-64"),
]

FOR_THE_LAB = sorted({*(ROOT_PROGRAMS | SITE_PROGRAMS).values(), SECCOMP_PACKAGE})
HARDWARE = "-icount shift=0,sleep=off -cpu Nehalem -nic none"
PROLOGUE = """export PATH=/srv/venv/bin:$PATH HOME=/root LANG=C.UTF-8 LAB_DATA_DIR=/var/cache/lab LAB_VENV=/srv/venv
mkdir -p $LAB_DATA_DIR/machine
ln -s /var/cache/sandbox-lab/tests/builds $LAB_DATA_DIR/machine/cache
systemctl start docker # The machine's own engine, which most users have.
cd /srv/checkout
"""
PYTEST = "python -m pytest -v --color=no -p no:cacheprovider --tb=short --junitxml=/job/junit.xml"
TOUR = "run --task=blast-radius --provider=docker --json"
# The guest has no network to install from, and no proxy.
UNIT_IN_GUEST = """[Service]
Environment=LAB_VENV=/srv/venv LAB_DATA_DIR=/var/cache/lab LAB_PUBLIC_URL=
Environment=LAB_PROVIDERS=docker LAB_BASELINE=off LAB_POOL_MB=0
StandardOutput=journal+console
"""


@pytest.fixture(scope="module")
async def guest(lab_data_dir):
    layout = Layout(lab_data_dir)
    image = await ensure_image(layout, print)

    def furnish(root):
        shutil.copytree(CHECKOUT, root / "srv/checkout", ignore=shutil.ignore_patterns(".*"))
        call("cp", "--archive", sys.prefix, root / "srv/venv")
        (builds := root / "var/cache/sandbox-lab/tests/builds").mkdir(parents=True)
        call("cp", "--archive", "--link", image.folder, builds)

    with open_guest(await ensure_system(layout, "bookworm", FOR_THE_LAB), furnish, HARDWARE, PROLOGUE) as opened:
        yield opened


def passed_in(guest, arguments, folder):
    """The names of the tests that passed. One that failed, or was skipped, fails this."""
    job = guest.run(f"{PYTEST} {arguments}", folder)
    cases = list(ElementTree.parse(job / "junit.xml").iter("testcase"))
    assert [case.get("name") for case in cases if len(case)] == []
    return {case.get("name") for case in cases}


@pytest.mark.parametrize("name", ["none", "docker", "gvisor"])
def test_the_contract_holds_and_the_weights_are_set(guest, name, tmp_path):
    files = "tests/sandboxes/test_contract.py tests/sandboxes/test_giving_way.py"
    passed = passed_in(guest, f"{files} -k '{name} or weigh'", tmp_path)

    assert {f"test_the_{kind}_ceiling_holds_without_a_cap[{name}]" for kind in ("memory", "disk", "process")} <= passed


def test_the_manuals_unit_serves_outlives_a_kill_and_stops_clean(guest, tmp_path):
    unit = re.search(r"```ini\n(.*?)```", (CHECKOUT / "docs/administration.md").read_text(), re.DOTALL)[1]
    script = f"""
        cp --archive . /opt/sandbox-lab
        printf %s {shlex.quote(unit + UNIT_IN_GUEST)} >/etc/systemd/system/sandbox-lab.service
        python -m tests.deployment.service_trial
    """
    job = guest.run(script, tmp_path)

    assert json.loads((job / "seen.json").read_text()) == {
        "first": ["completed"],
        "web_weight": 1000,
        "web_listed": True,
        "after_kill": ["completed"],
        "outlived": [],
        "result": "success",
        "cgroups_left": [],
    }


def assert_as_here(report, posture):
    assert verdicts_of(report) == verdicts_of(json.loads(lab(*TOUR.split(), f"--posture={posture}").stdout))
    assert report["unseen_signals"] == {}
    assert report["kernel_exposure"]["reached"]
    assert report["usage"]["cpu_s"]


def test_the_verdicts_equal_this_machines_outside_and_inside_the_runners_container(guest, tmp_path):
    """The container has compose.yaml's privileges. The guest's own programs stand in for those of its image."""
    runner = yaml.safe_load((CHECKOUT / "compose.yaml").read_text())["services"]["runner"]
    flags = [f"--cap-add={name}" for name in runner["cap_add"]] + [f"--cgroupns={runner['cgroup']}"]
    flags += [f"--security-opt={option}" for option in runner["security_opt"]]
    flags += [f"--volume={path}:{path}" for path in ("/usr", "/etc", "/srv", "/var/cache")]
    script = f"""
        python -m labapp.cli {TOUR} --posture=open >/job/open.json
        docker import $LAB_DATA_DIR/machine/cache/image-*/image.tar base
        docker run --network=none --env=PATH --env=LAB_DATA_DIR --workdir=$PWD {" ".join(flags)} base \\
            docker-init -- sh deploy/runner.sh python -m labapp.cli {TOUR} --posture=defensive >/job/defensive.json
    """
    job = guest.run(script, tmp_path)

    for posture in ("open", "defensive"):
        assert_as_here(json.loads((job / f"{posture}.json").read_text()), posture)
