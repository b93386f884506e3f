"""What the site's programs need in order to start on systems that are newer than Debian 12."""

import json
import os
import signal
import subprocess
import sys

import pytest

from labapp.cli import packages
from labapp.cli.site.confinement import as_web_user, copy_source
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.redis_server import redis_command
from sandboxes.machine import commands
from sandboxes.machine.uids import WEB_UID

LOOK_AROUND = """
import json, os, sys
print(json.dumps({
    "uid": os.getuid(),
    "processes": sorted(int(name) for name in os.listdir("/proc") if name.isdigit()),
    "seen": [path for path in sys.argv[1:] if os.path.exists(path)],
    "read_only": [path for path in sys.argv[1:] if os.path.exists(path) and os.statvfs(path).f_flag & os.ST_RDONLY],
}))
sys.exit(7)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = SiteFolder(tmp_path_factory.mktemp("data"))
    with folder.claimed("http://localhost/"):
        folder.hand_database_to_web()
        folder.secrets()
        copy_source(folder)
    return folder


def test_the_web_user_sees_only_what_the_site_needs(folder, tmp_path, monkeypatch):
    (ca_file := tmp_path / "ca.pem").touch()
    (neighbour := tmp_path / "key.pem").touch()
    monkeypatch.setenv("LAB_REDIS_URL", f"rediss://:word@localhost/0?ssl_ca_certs={ca_file}")
    read_only, writable = ["/etc", "/usr", str(folder.source_dir), str(ca_file)], [str(folder.database), "/tmp"]
    hidden = [str(folder.secrets_file), str(neighbour), __file__, f"/proc/1/root{folder.secrets_file}"]
    command = as_web_user(folder, [sys.executable, "-c", LOOK_AROUND, *read_only, *writable, *hidden])

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 7, done.stderr
    seen = {"uid": WEB_UID, "processes": [1, 2], "seen": read_only + writable, "read_only": read_only}
    assert json.loads(done.stdout) == seen
    # Ubuntu confines the first, and its coreutils may lack the second.
    assert not [word for word in command if word == "bwrap" or "-signal=" in word]


@pytest.mark.parametrize(("stop", "number", "ending"), [(os.killpg, 15, (3, b"tidy\n")), (os.kill, 9, (-9, b""))])
def test_a_confined_program_may_tidy_up_and_never_outlives_its_jail(folder, stop, number, ending):
    script = "trap 'echo tidy; exit 3' TERM; sleep 20 & echo ready; wait; echo outlived"
    command = as_web_user(folder, ["sh", "-c", script])
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        stop(process.pid, signal.Signals(number))
        assert (process.wait(), process.stdout.read()) == ending


def test_redis_starts_under_a_locale_that_was_never_generated(folder, tmp_path, monkeypatch):
    """Debian 12's Redis does not mind, so a script makes the call on which Redis 7.2 and later exit."""
    (newer := tmp_path / "redis-server").write_text(
        f"#!{sys.executable}\nimport locale\nlocale.setlocale(locale.LC_COLLATE, '')\n"
    )
    newer.chmod(0o755)
    monkeypatch.setattr(packages, "SYSTEM_PATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "xx_YY.UTF-8")

    assert subprocess.run([newer], capture_output=True).returncode == 1
    assert subprocess.run(redis_command(folder)).returncode == 0


def test_a_program_that_the_administrator_installed_wins_over_the_distributions(tmp_path, monkeypatch):
    for place in ("usr/bin", "usr/local/bin"):
        (tmp_path / place).mkdir(parents=True)
        (tmp_path / place / "runsc").touch(mode=0o755)
    searched = commands.CLEAN_ENVIRONMENT["PATH"].split(":")
    monkeypatch.setattr(commands, "SYSTEM_PATH", ":".join(f"{tmp_path}{place}" for place in searched))

    assert commands.find_program("runsc") == f"{tmp_path}/usr/local/bin/runsc"
