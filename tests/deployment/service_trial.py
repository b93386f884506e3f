"""Runs in the v2 guest, where the manual's systemd unit is installed. It writes down what it saw."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

from labapp.cli.site.folder import SiteFolder
from sandboxes.machine.cgroups import ROOT, Cgroup
from sandboxes.machine.layout import Layout
from tests.labapp.cli.visitor import Visitor
from tests.live import read_until
from tests.programs import is_program

UNIT, PORT = "sandbox-lab", 8000
START_WAIT_S = 300


def systemctl(*words):
    return subprocess.run(["systemctl", *words, UNIT], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def until_started(times):
    """The journal has one banner for each start."""
    following = ["timeout", str(START_WAIT_S), "journalctl", "--follow", "--lines=all", f"--unit={UNIT}"]
    with subprocess.Popen(following, stdout=subprocess.PIPE, text=True) as journal:
        for _ in range(times):
            read_until(journal, "Ctrl-C")
        journal.terminate()


def hello(data_dir):
    passwords = SiteFolder(data_dir).secrets().demo_passwords
    site = SimpleNamespace(url=f"http://127.0.0.1:{PORT}", data_dir=data_dir, passwords=passwords)
    return Visitor(site).outcomes("hello", ["docker"])


def trial(data_dir):
    web = Cgroup(Layout(data_dir).web_cgroup_name)
    systemctl("enable", "--now")
    until_started(1)
    seen = {"first": hello(data_dir), "web_weight": int((web.unified / "cpu.weight").read_text())}
    first_web = web.processes()
    seen["web_listed"] = any(is_program(pid, "uvicorn") for pid in first_web)

    systemctl("kill", "--kill-whom=main", "--signal=KILL")
    until_started(2)
    seen |= {"after_kill": hello(data_dir), "outlived": sorted(first_web & web.processes())}

    systemctl("stop")
    left = [folder.name for folder in ROOT.glob("sandbox-lab-*")]
    return seen | {"result": systemctl("show", "--value", "--property=Result"), "cgroups_left": left}


if __name__ == "__main__":
    Path("/job/seen.json").write_text(json.dumps(trial(Path(os.environ["LAB_DATA_DIR"]))))
