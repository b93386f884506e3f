"""`./lab` from other checkouts, with other Pythons, and as other users."""

import json
import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.labapp.cli.visitor import Visitor
from tests.live import CHECKOUT, Site

pytestmark = pytest.mark.slow

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
NOT_CLONED = shutil.ignore_patterns(".*", "__pycache__", "dist")
PROVIDERS = ["none", "docker", "gvisor", "wasm"]


@pytest.fixture
def home():
    """Closed to other users, and with a name that must be quoted. It holds a checkout made under a strict umask."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="hôme 100% ") as name:
        shutil.copytree(CHECKOUT, Path(name, "lab"), ignore=NOT_CLONED)
        subprocess.run(["chmod", "-R", "go=", name], check=True)
        yield Path(name)


def install_python(home):
    """A Python of its own in `home`, as a version manager would leave it, and the checkout's environment on that."""
    python, library, venv = home / "python/bin/python3", Path(sysconfig.get_path("stdlib")), home / "lab/.venv"
    for folder in (python.parent, home / "python/lib"):
        folder.mkdir(parents=True)
    shutil.copy(Path(sys.executable).resolve(), python)
    shutil.copytree(library, home / "python/lib" / library.name, ignore=shutil.ignore_patterns("test", "site-packages"))
    subprocess.run([python, "-m", "venv", "--without-pip", venv], check=True)
    packages = (sysconfig.get_path("purelib"), venv / "lib" / library.name)
    if subprocess.run(["cp", "--archive", "--link", *packages], stderr=subprocess.DEVNULL).returncode:
        subprocess.run(["cp", "--archive", *packages], check=True)
    shutil.copy(CHECKOUT / "requirements.txt", venv / "installed.txt")
    return venv


def give_away(home):
    """All but the packages, which are links to those that run this test."""
    chown = ("-exec", "chown", "--no-dereference", f"{NOBODY}:{NOBODY}", "{}", "+")
    subprocess.run(["find", home, "-name", "site-packages", "-prune", "-o", *chown], check=True)


def test_a_checkout_and_python_under_a_home_that_only_root_can_read(home, new_data_dir):
    venv, data_dir = install_python(home), new_data_dir(under=home)
    prefix = subprocess.check_output([venv / "bin/python", "-c", "import sys; print(sys.base_prefix)"], text=True)
    assert prefix.strip() == str(home / "python")

    with Site(data_dir, command=[home / "lab/lab"], environment={"LAB_VENV": ""}, umask=0o077) as site:
        student = Visitor(site)

        assert student.get("/static/css/base.css").ok
        assert student.outcomes("honest-work", PROVIDERS[:3], ["defensive"]) == ["completed"] * 3
        assert student.outcomes("hello", ["wasm"]) == ["completed"]
        assert stat.S_IMODE(home.stat().st_mode) == stat.S_IMODE((home / "lab").stat().st_mode) == 0o700


def test_without_root_it_starts_with_wasm_and_the_rerun_with_sudo_has_everything(home, new_data_dir):
    venv, data_dir = install_python(home), new_data_dir(under=home)
    give_away(home)
    as_user = {"command": [*AS_NOBODY, home / "lab/lab"], "environment": {"HOME": str(home), "LAB_VENV": ""}}

    with Site(data_dir, **as_user, cwd=home) as site:
        assert "sudo ./lab up" in site.output.splitlines()[0]
        assert Visitor(site).outcomes("hello", ["wasm"]) == ["completed"]
        assert "needs root" in Visitor(site).get("/").text

    new_data_dir(under=data_dir).rename(data_dir / "as-root")
    with_sudo = {"SUDO_UID": str(NOBODY), "LAB_VENV": str(venv)}
    with Site(data_dir, command=[home / "lab/lab"], environment=with_sudo) as site:
        site.data_dir = data_dir / "as-root"
        assert Visitor(site).outcomes("hello", PROVIDERS) == ["completed"] * 4

    roots = ["find", home, "(", "-name", "site-packages", "-o", "-name", "as-root", ")", "-prune", "-o", "-uid", "0"]
    assert subprocess.check_output([*roots, "-print"], text=True) == ""
    listing = subprocess.check_output(
        [*as_user["command"], "providers", "--json"],
        env=os.environ | as_user["environment"] | {"LAB_DATA_DIR": str(data_dir)},
        cwd=home,
    )
    assert [status["name"] for status in json.loads(listing) if status["available"]] == ["wasm"]


@pytest.mark.timeout(900)
def test_a_fresh_clone_sets_everything_up(home):
    options = {"command": [home / "lab/lab"], "environment": {"LAB_VENV": ""}, "umask": 0o077, "timeout_s": 800}

    with Site(home / "data", **options) as site:
        for step in ("Making a virtual environment", "Building the sandbox image", "Preparing the database"):
            assert step in site.output
        assert Visitor(site).outcomes("hello", PROVIDERS) == ["completed"] * 4
