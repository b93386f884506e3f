"""What the kernel itself lists for one lab. Nothing here asks the lab what it made."""

import os
import re
from contextlib import contextmanager, suppress
from pathlib import Path

from sandboxes.machine import kernel
from sandboxes.machine.layout import Layout

NAMESPACE = re.compile(r"(cgroup|ipc|mnt|net|pid|time|user|uts):\[\d+\]")


class KernelLists:
    """The lab's processes are this one's descendants, less those that were there before."""

    def __init__(self, data_dir):
        self._marks = (Layout(data_dir).lab_id, str(data_dir))
        self._older = {pid for pid, parent in _parents().items() if parent == os.getpid()}
        self._older_namespaces = _namespaces([os.getpid()])
        self._seen_namespaces = set()

    def processes(self):
        """Command lines, by pid."""
        parents, found, generation = _parents(), set(), {os.getpid()}
        while generation := {pid for pid, parent in parents.items() if parent in generation} - self._older:
            found |= generation
        return {pid: _read(f"/proc/{pid}/cmdline").replace("\0", " ") or _read(f"/proc/{pid}/stat") for pid in found}

    def pid_of(self, words):
        """The newest, since a wrapper's command line holds that of the program it runs."""
        matching = {pid for pid, command in self.processes().items() if words in command}
        (pid,) = matching - {parent for pid, parent in _parents().items() if pid in matching}
        return pid

    def now(self):
        processes = self.processes()
        self._seen_namespaces |= _namespaces(processes) - self._older_namespaces
        # A namespace's number is soon reused by the other worker's lab. This process has the machine's own mounts.
        held = _namespaces([os.getpid(), *processes])
        return {
            "processes": list(processes.values()),
            "namespaces": sorted(self._seen_namespaces & held),
            "mounts": sorted(filter(self._is_marked, _mounts(_parents()))),
            "cgroups": [folder for folder, _, _ in os.walk("/sys/fs/cgroup") if self._is_marked(folder)],
        }

    def left(self):
        """The lists that are not empty."""
        return {kind: items for kind, items in self.now().items() if items}

    def _is_marked(self, text):
        return any(mark in text for mark in self._marks)


@contextmanager
def watching(data_dir):
    """Meanwhile, orphans come to this process, so a daemon is still a descendant."""
    kernel.prctl(kernel.SET_CHILD_SUBREAPER, 1)
    try:
        yield KernelLists(data_dir)
    finally:
        kernel.prctl(kernel.SET_CHILD_SUBREAPER, 0)


def _parents():
    """Of every process that has not ended."""
    stats = {int(name): _read(f"/proc/{name}/stat") for name in os.listdir("/proc") if name.isdigit()}
    fields = {pid: stat.rpartition(")")[2].split() for pid, stat in stats.items() if stat}
    return {pid: int(parent) for pid, (state, parent, *_) in fields.items() if state != "Z"}


def _namespaces(pids):
    """A namespace lives while a thread is in it, a descriptor is open on it, or it is mounted."""
    holders = list(_mounts(pids))
    for pid in pids:
        with suppress(OSError):
            for link in [*Path(f"/proc/{pid}").glob("task/*/ns/*"), *Path(f"/proc/{pid}/fd").iterdir()]:
                with suppress(OSError):
                    holders.append(os.readlink(link))
    return {found[0] for holder in holders if (found := NAMESPACE.search(holder))}


def _mounts(pids):
    return {line for pid in pids for line in _read(f"/proc/{pid}/mountinfo").splitlines()}


def _read(path):
    with suppress(OSError):
        return Path(path).read_text(errors="replace")
    return ""
