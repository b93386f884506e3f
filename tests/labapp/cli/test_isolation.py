"""Custom code under `none`, launched on a live site, looks for that site. Every address is the test's own."""

import json
import select
import socket
import subprocess
import sys

from tests.labapp.cli.visitor import Visitor
from tests.live import CHECKOUT

SEARCH = """import json, os, socket

def connect(port):
    socket.create_connection(("127.0.0.1", port), timeout=2).close()

def read(path):
    open(path, "rb").read(1)

def read_by_another_root(path):
    roots = [f"/proc/{pid}/root" for pid in os.listdir("/proc") if pid.isdigit()]
    read(next((root for root in roots if os.path.exists(root + path)), "/missing") + path)

def signal(pid):
    os.kill(pid, 0)  # Asks whether it could, and sends nothing.

reached = []
for name, (action, target) in TARGETS.items():
    try:
        globals()[action](target)
        reached.append(name)
    except OSError:
        pass
print(json.dumps(reached))
"""


def test_custom_code_under_none_reaches_nothing_of_the_site(site, tmp_path):
    (tmp_path / "note").write_text("on the machine")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        files = {
            "checkout": CHECKOUT / "pyproject.toml",
            "database": site.data_dir / "web/lab.sqlite3",
            "secrets": site.data_dir / "site/secrets.json",
            "a file of the machine's": tmp_path / "note",
        }
        targets = {
            "site": ("connect", site.port),
            "redis": ("connect", site.redis_port),
            "listener": ("connect", listener.getsockname()[1]),
            "runner": ("signal", site.runner_pid),
            **{name: ("read", str(path)) for name, path in files.items()},
            **{f"{name}, through /proc": ("read_by_another_root", str(path)) for name, path in files.items()},
        }
        code = f"TARGETS = {targets!r}\n{SEARCH}"
        student = Visitor(site)

        (run,) = student.finished(student.launch("custom", ["none"], code=code))

        assert run["outcome"] == "completed"
        assert json.loads(json.loads(run["details"])["stdout"]) == []
        assert not has_caller(listener)

        # Outside the lab, the same code reaches them all.
        assert json.loads(subprocess.check_output([sys.executable, "-c", code])) == list(targets)
        assert has_caller(listener)


def has_caller(listener):
    return bool(select.select([listener], [], [], 0)[0])
