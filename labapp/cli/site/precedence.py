"""Runs the web server in a cgroup that outweighs the sandboxes and the runner, and removes that cgroup afterwards.

It is a program of its own, so that the cgroup goes even if `./lab up` is killed outright.
"""

import os
import signal
import subprocess
import sys

from sandboxes.machine.cgroups import WEB_WEIGHT, Cgroup


def run(cgroup: Cgroup, command: list[str]) -> int:
    signal.signal(signal.SIGTERM, _stop_group)
    try:
        cgroup.create().weigh(WEB_WEIGHT)
        return subprocess.call(command, preexec_fn=cgroup.join)
    finally:
        cgroup.remove()


def _stop_group(*_: object) -> None:
    """When supervisor dies, only this process is told. It leads the group that supervisor made for it."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.killpg(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    sys.exit(run(Cgroup(sys.argv[1]), sys.argv[2:]))
