"""Starts and stops the real commands for tests."""

import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LAB = CHECKOUT / "lab"
ENDING_WITH_PARENT = ("setpriv", "--pdeathsig=TERM")
LIGHT_SITE = {"LAB_PROVIDERS": "none,docker,gvisor,wasm", "LAB_POOL_MB": "0"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what, timeout_s=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what}"
        time.sleep(0.05)
    return value


def lab(*arguments, data_dir=None, **options):
    """Runs `./lab` to its end, on the tests' own data folder unless another is given."""
    environment = os.environ | ({"LAB_DATA_DIR": str(data_dir)} if data_dir else {})
    defaults = {"env": environment, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run([LAB, *map(str, arguments)], **defaults | options)


def verdicts_of(report):
    """From `./lab run --json`, with the outcome."""
    return {"outcome": report["outcome"]} | {name: found["verdict"] for name, found in report["verdicts"].items()}


@contextmanager
def started(*arguments, data_dir=None):
    """`./lab` in a process group of its own, as in a terminal, with both streams on `stdout`. It is always stopped."""
    environment = os.environ | LIGHT_SITE | ({"LAB_DATA_DIR": str(data_dir)} if data_dir else {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [*ENDING_WITH_PARENT, LAB, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, text=True, process_group=0, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(60)


def read_until(process, words):
    assert any(words in line for line in process.stdout), f"it ended without saying {words!r}"


def read_banner(output):
    """The address and the passwords that `./lab up` printed."""
    url = re.search(r"http://\S+", output[output.index("is running") :])[0].rstrip("/")
    return url, dict(re.findall(r"^ +(instructor|student) +(\S+)$", output, re.MULTILINE))


class Site:
    """A real `./lab up`, as a context manager. `url` and `passwords` are read from what it prints.

    It measures no baseline, unless `environment` sets LAB_BASELINE to "". It builds no heavy provider and keeps no
    pool, unless it sets LAB_PROVIDERS or LAB_POOL_MB.
    """

    def __init__(self, data_dir, *arguments, command=(LAB,), port=None, environment=None, timeout_s=150, **options):
        self.data_dir = data_dir
        self.port = port or free_port()
        self._command = [*ENDING_WITH_PARENT, *command, "up", "--port", str(self.port), *arguments]
        settings = {"LAB_DATA_DIR": str(data_dir), "LAB_BASELINE": "off"} | LIGHT_SITE
        self._environment = os.environ | settings | (environment or {})
        self._timeout_s = timeout_s
        self._options = options

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("a")
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
        self.process = subprocess.Popen(
            self._command, env=self._environment, process_group=0, **streams | self._options
        )
        try:
            wait_for(self._has_started, "./lab up to start", self._timeout_s)
        except BaseException:
            self.stop()
            raise
        self.url, self.passwords = read_banner(self.output)
        return self

    def __exit__(self, *_):
        self.stop()
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    @property
    def redis_port(self):
        return int(self.redis_setting("port"))

    def redis_setting(self, name):
        return re.search(rf"^{name} (.*)", (self.data_dir / "site/redis.conf").read_text(), re.MULTILINE)[1]

    @property
    def pids(self):
        """Of all that it has started."""
        found = [self.process.pid]
        for pid in found:
            found += _children(pid)
        return found

    @property
    def runner_pid(self):
        return self.pid_of("labapp.runner")

    def pid_of(self, module):
        """Of one of its own programs."""
        programs = [pid for child in _children(self.process.pid) for pid in _children(child)]
        return next(pid for pid in programs if f"\0{module}\0".encode() in Path(f"/proc/{pid}/cmdline").read_bytes())

    def stop(self, number=signal.SIGINT):
        """Signals the whole group, as a terminal does, and returns the exit code."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)
        return self.process.wait(60)

    def _has_started(self):
        assert self.process.poll() is None, f"./lab up ended:\n{self.output}"
        return "Ctrl-C" in self.output


def _children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
