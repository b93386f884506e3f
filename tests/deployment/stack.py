"""Runs compose.yaml on a Docker engine of the tests' own, with a base image that is made here.

The engine has its own network namespace, so its bridges, rules and published ports are not the machine's.
slirp4netns gives it the way to the package sources that any program here has, and none to the machine's loopback.
"""

import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from labapp.cli import packages
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.namespaces import enter_network
from sandboxes.providers.containers.engine_process import network_of
from tests.environment import TESTS_DIR
from tests.live import CHECKOUT, ENDING_WITH_PARENT, wait_for

FOLDER = TESTS_DIR / "compose"  # Kept between sessions, because the images are slow to build.
CGROUP = Cgroup("sandbox-lab-compose-test")
BASE_IMAGE = "local-base"
SERVICES = ("redis", "database", "web", "runner")
SLIRP_RESOLVER = "10.0.2.3"
START_ENGINE = "import sys; from sandboxes.providers.containers.engine_process import run; run(*sys.argv[1:])"


class Stack:
    url = "http://127.0.0.1:8000"

    def __init__(self, project, socket, engine_pid):
        self.project = project
        self._network = network_of(engine_pid)
        self._compose = [shutil.which("docker-compose")] if shutil.which("docker-compose") else ["docker", "compose"]
        settings = {"DOCKER_HOST": f"unix://{socket}", "DOCKER_BUILDKIT": "0", "LAB_BASE_IMAGE": BASE_IMAGE}
        self._environment = os.environ | settings

    def docker(self, *words, check=True):
        return self._run("docker", *words, check=check)

    def compose(self, *words, check=True):
        return self._run(*self._compose, *words, check=check)

    def inspect(self, service):
        return json.loads(self.docker("inspect", self.compose("ps", "--quiet", service).stdout.strip()).stdout)[0]

    def rows(self, query):
        as_json = f"select coalesce(json_agg(found), '[]') from ({query}) found"
        return json.loads(self.compose("exec", "-T", "database", "psql", "-Atc", as_json, "lab").stdout)

    def beside(self, function, *arguments, **options):
        """Calls it where the ports are published."""
        with ThreadPoolExecutor(1, initializer=enter_network, initargs=[self._network]) as throwaway:
            return throwaway.submit(function, *arguments, **options).result()

    def build(self):
        if self.docker("image", "inspect", BASE_IMAGE, check=False).returncode:
            self.docker("import", "--change=ENV PIP_CERT=/etc/machine.crt", _base_tar(), BASE_IMAGE)
        self.compose("-f", "deploy/passwords.yaml", "run", "--rm", "passwords")
        for service in SERVICES:  # In turn, so that each finds the stages that the last one built.
            self.compose("build", service)
        self.docker("image", "prune", "--force", "--filter=until=168h")

    def _run(self, *command, check):
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, cwd=self.project, env=self._environment, **streams)
        assert not (check and done.returncode), f"{command} failed:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
        return done


@contextmanager
def open_stack():
    """On a copy of the checkout, which gets the .env."""
    if missing := [name for name in ("mmdebstrap", "slirp4netns", "iptables") if not packages.find_program(name)]:
        packages.offer(missing)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        project = Path(held.enter_context(tempfile.TemporaryDirectory(dir=FOLDER)), "project")
        shutil.copytree(
            CHECKOUT, project, ignore=shutil.ignore_patterns(".git", ".env", ".venv", "*cache*_", ".*cache")
        )
        run_dir = Path(held.enter_context(tempfile.TemporaryDirectory(dir="/run", prefix="sandbox-lab-compose-")))
        engine = held.enter_context(_engine(run_dir))
        stack = Stack(project, run_dir / "docker.sock", engine.pid)

        def answers():
            assert engine.poll() is None, (FOLDER / "engine.log").read_text()
            return (run_dir / "docker.sock").exists() and not stack.docker("version", check=False).returncode

        wait_for(answers, "the engine")
        way_out = ("slirp4netns", "--configure", "--disable-host-loopback", str(engine.pid), "tap0")
        slirp = held.enter_context(subprocess.Popen([*ENDING_WITH_PARENT, *way_out], stdout=subprocess.DEVNULL))
        held.callback(slirp.terminate)
        yield stack


@contextmanager
def _engine(run_dir):
    CGROUP.remove()
    for leftovers in ("containers", "network", "volumes"):  # A killed session's stack would start again.
        shutil.rmtree(FOLDER / "data" / leftovers, ignore_errors=True)
    settings = {
        "hosts": [f"unix://{run_dir}/docker.sock"],
        "group": "root",
        "pidfile": str(run_dir / "docker.pid"),
        "data-root": str(FOLDER / "data"),
        "exec-root": str(run_dir / "exec"),
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
        "cgroup-parent": f"/{CGROUP.create().child('containers').create().path}",
        "dns": [SLIRP_RESOLVER],
    }
    (run_dir / "daemon.json").write_text(json.dumps(settings))
    (FOLDER / "engine.log").write_text("")
    arguments = (CGROUP.child("engine").create().path, run_dir, run_dir / "daemon.json", FOLDER / "engine.log")
    with subprocess.Popen([sys.executable, "-c", START_ENGINE, *arguments], cwd=CHECKOUT, process_group=0) as engine:
        try:
            wait_for((run_dir / "docker.pid").exists, "the engine to start")
            subprocess.run(["nsenter", f"--net={network_of(engine.pid)}", "ip", "link", "set", "lo", "up"], check=True)
            yield engine
        finally:
            CGROUP.remove()


def _base_tar():
    """Debian 12. For pip, it trusts the certificates that this machine trusts."""
    plain, tar = FOLDER / "bookworm.tar", FOLDER / "base.tar"
    if not plain.exists():
        subprocess.run(["mmdebstrap", "--variant=minbase", "bookworm", tar], stdin=subprocess.DEVNULL, check=True)
        tar.rename(plain)
    shutil.copy(plain, tar)
    trusted = Path(ssl.get_default_verify_paths().cafile).resolve()
    subprocess.run(
        ["tar", "-rf", tar, "--transform=s,.*,./etc/machine.crt,", "-C", trusted.parent, trusted.name], check=True
    )
    return tar
