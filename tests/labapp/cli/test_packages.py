"""The installer, against an apt-get that only records what it is asked."""

import os
import pty
import subprocess
import sys

import pytest

from labapp.cli import packages

# Like a package's script, it starts its service through whichever invoke-rc.d dpkg's path leads to.
APT_GET = """#!/bin/sh
exec >> "${0%/*}/calls"
case $* in *conflicting*) exit 100;; esac
echo "$*"
for word; do
    case $word in *DPkg::Path=*)
        PATH=${word#*Path=}
        echo "starter: $(readlink "$(command -v invoke-rc.d)")"
        echo "cluster maker: $(readlink "$(command -v pg_createcluster)")";;
    esac
done
"""


@pytest.fixture
def offer(tmp_path):
    for name, script in {"apt-get": APT_GET, "apt-cache": '#!/bin/sh\n[ "$2" = unknown ] || echo found\n'}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "calls").touch()

    def run(*names, typed=None):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, typed or b"")
        result = subprocess.run(
            [sys.executable, "-I", packages.__file__, *names],
            env={"PATH": str(tmp_path)},
            stdin=terminal if typed else subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        os.close(keyboard)
        os.close(terminal)
        return result.stderr, (tmp_path / "calls").read_text()

    return run


@pytest.mark.parametrize(("typed", "installs"), [(b"y\n", True), (b"\n", True), (b"no\n", False), (b"\x04", False)])
def test_on_a_terminal_it_names_the_packages_and_asks(offer, typed, installs):
    said, calls = offer("first", "second", typed=typed)

    assert said.index("missing: first second") < said.index("[Y/n]")
    assert ("first second" in calls) == installs
    assert bool(calls) == installs


def test_with_no_terminal_it_installs_without_removing_or_starting_anything(offer):
    said, calls = offer("first")

    assert said.startswith("These system packages are missing: first\n")
    assert "[Y/n]" not in said
    assert "install --no-remove --no-upgrade" in calls
    assert "starter: /bin/true" in calls
    assert "cluster maker: /bin/true" in calls


def test_a_package_that_the_system_lacks_does_not_hold_up_the_rest(offer):
    said, calls = offer("unknown", "second")

    assert "do not have: unknown" in said
    assert "second" in calls
    assert "unknown" not in calls


def test_a_package_that_would_replace_another_does_not_hold_up_the_rest(offer):
    assert offer("conflicting", "second")[1].count(" second\n") == 1


def test_without_apt_it_names_the_way_forward(offer, tmp_path):
    (tmp_path / "apt-get").unlink()

    assert "Install this system's equivalents" in offer("first")[0]
