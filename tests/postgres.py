"""A PostgreSQL server of the tests' own: on a port of loopback, behind a password, and never as root."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from labapp.cli.needs import postgres_programs
from tests.live import free_port, wait_for

# initdb needs a user that has an account.
NOBODY = ("--reuid=nobody", "--regid=nogroup", "--clear-groups", "--no-new-privs")
SETTINGS = ("listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "shared_buffers=32MB")


class Postgres:
    """A context manager. `url` names its first database."""

    def __init__(self):
        self.port, self._password = free_port(), secrets.token_hex(16)
        self.url = self.url_of("postgres")
        self._programs = postgres_programs()
        assert self._programs, "PostgreSQL is not installed; ./lab test installs it"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="sandbox-lab-postgres-"))
        self.log = self._folder / "log"
        (password := self._folder / "password").write_text(self._password)
        if os.geteuid() == 0:
            for path in (self._folder, password):
                shutil.chown(path, "nobody")
        options = ("--username=lab", f"--pwfile={password}", "--auth=scram-sha-256", "--encoding=UTF8")
        command = self._command("initdb", *options, "--locale=C.UTF-8", "--no-sync")
        subprocess.run(command, cwd=self._folder, stdout=subprocess.DEVNULL, check=True)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def url_of(self, name):
        return f"postgres://lab:{self._password}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """Returns the URL of an empty one."""
        name = f"lab_{secrets.token_hex(4)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return self.url_of(name)

    def start(self):
        command = self._command("postgres", f"--port={self.port}", *(f"--{setting}" for setting in SETTINGS))
        with self.log.open("a") as log:
            self._server = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, process_group=0)
        wait_for(self._answers, "PostgreSQL")

    def stop(self):
        self._server.send_signal(signal.SIGINT)  # It does not wait for its clients.
        self._server.wait(60)

    def _answers(self):
        assert self._server.poll() is None, self.log.read_text()
        return psycopg.pq.PGconn.ping(self.url.encode()) == psycopg.pq.Ping.OK

    def _command(self, program, *options):
        user = NOBODY if os.geteuid() == 0 else ()
        return ["setpriv", *user, "--pdeathsig=INT", self._programs / program, "-D", self._folder / "data", *options]
