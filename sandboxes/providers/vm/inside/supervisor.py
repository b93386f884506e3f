"""A virtual machine's first process. It applies the runner's plan, starts the guest, and reads the counters.

It says `ready` once all that is the same for every run is done, and a snapshot is taken there. The runner then
sends marshalled values: the plan, and after it lists of files. Each list is answered with one line: the counters,
and those files in hex.
"""

import _signal as signal  # type: ignore[import-not-found]
import fcntl
import io
import marshal
import os
import time

from sandboxes.machine import kernel
from sandboxes.providers.vm.inside import channels, confinement, readings

READY = b"ready\n"
_ADD_ENTROPY, _RESEED = 0x40085203, 0x5207


def main() -> None:
    """The machine ends with the guest. It also ends when the runner hangs up, as this fails and the kernel panics."""
    for kind, folder in (("proc", "/proc"), ("sysfs", "/sys"), ("cgroup2", "/sys/fs/cgroup")):
        kernel.mount(kind, folder, kind)
    confinement.prepare()
    waiting_guest = confinement.fork_guest()
    runner, plan = _await_plan()
    _wake(plan["seed"], plan["time_s"])

    def answer(paths: list[str]) -> None:
        _send(runner.fileno(), readings.line(paths))

    def guest_ended(*_: object) -> None:
        answer([])
        kernel.restart()

    signal.signal(signal.SIGCHLD, guest_ended)
    confinement.start_guest(plan, waiting_guest)
    while True:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        paths = marshal.load(runner)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # So that two lines are never mixed.
        answer(paths)


def _await_plan() -> tuple[io.BufferedReader, confinement.Plan]:
    """A snapshot closes a vsock connection, so the restored machine makes a new one."""
    while True:
        runner = open(channels.open_channel("supervisor"), "rb")  # noqa: SIM115
        try:
            _send(runner.fileno(), READY)
            return runner, marshal.load(runner)
        except (EOFError, OSError):  # A read that begins after the reset finds the socket "not connected".
            if not channels.uses_vsock():
                raise
            runner.close()


def _wake(seed: bytes, time_s: float) -> None:
    """Every machine that is restored from one snapshot has the same random state and the same clock, until this."""
    random = os.open("/dev/random", os.O_WRONLY)
    sizes = b"".join(size.to_bytes(4, "little") for size in (len(seed) * 8, len(seed)))
    fcntl.ioctl(random, _ADD_ENTROPY, sizes + seed)
    fcntl.ioctl(random, _RESEED)
    os.close(random)
    time.clock_settime(time.CLOCK_REALTIME, time_s)


def _send(link: int, unsent: bytes) -> None:
    while unsent:
        unsent = unsent[os.write(link, unsent) :]
