import fcntl
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests import environment
from tests.live import ENDING_WITH_PARENT, Site, free_port, is_listening, lab, wait_for
from tests.model_stand_in import StandIn

HEAVY_FIXTURES = {"lab_data_dir", "needs_root", "browser", "postgres"}


def is_heavy(item):
    """Whether it needs root, a sandbox or a browser. All of `cli/` runs `./lab`."""
    is_marked = item.get_closest_marker("heavy") or item.path.parent.name == "cli"
    return bool(is_marked or HEAVY_FIXTURES & set(item.fixturenames))


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="add soaks and deployment tests")
    parser.addoption("--quick", action="store_true", help="only the tests that need no root, sandbox or browser")
    parser.addoption("--repeats", type=int, default=50, help="how often --slow plays each exhaustion probe")
    parser.addoption("--check", metavar="PROVIDER", help="run its contract cases alone, against the real thing")


def pytest_configure(config):
    if config.getoption("--check"):
        os.environ.update(environment.WITHHELD)


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if checked := config.getoption("--check"):  # No other test may run while the keys are in the environment.
            provider = item.callspec.params.get("provider") if hasattr(item, "callspec") else None
            return provider == checked and item.path.name == "test_contract.py"
        if config.getoption("--postgres"):
            if not (item.get_closest_marker("django_db") or "django_db_setup" in item.fixturenames):
                return False
        elif item.get_closest_marker("postgres"):
            return False
        if config.getoption("--quick") and is_heavy(item):
            return False
        return config.getoption("--slow") or not item.get_closest_marker("slow")

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    # Files with sandboxes or a browser go first, so that the quick ones fill the gaps at the end.
    heavy = {item.path for item in items if is_heavy(item)}
    items[:] = sorted(filter(is_wanted, items), key=lambda item: item.path not in heavy)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Waits its turn before the test's own time limit starts. The turnstile keeps an `alone` test from starving."""
    if not hasattr(item.config, "workerinput"):
        return (yield)
    environment.TESTS_DIR.mkdir(parents=True, exist_ok=True)
    with (environment.TESTS_DIR / "machine.lock").open("a") as machine:
        with (environment.TESTS_DIR / "turnstile.lock").open("a") as turnstile:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        return (yield)


@pytest.fixture(scope="session")
def lab_data_dir():
    """The tests' own data folder, whatever the environment says."""
    from sandboxes.machine.layout import Layout

    layout = Layout(environment.LAB_DATA_DIR)
    for folder in (environment.BUILDS_DIR, layout.data_dir, layout.machine_dir):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not layout.cache_dir.exists():
        layout.cache_dir.symlink_to(environment.BUILDS_DIR)
    return environment.LAB_DATA_DIR


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    port, password = free_port(), secrets.token_hex(16)
    config = tmp_path_factory.mktemp("redis") / "redis.conf"
    config.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
    command = [*ENDING_WITH_PARENT, "env", "LC_ALL=C", "redis-server", config]
    with subprocess.Popen(command, cwd=config.parent, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: is_listening(port), "Redis")
            yield f"redis://:{password}@127.0.0.1:{port}/0"
        finally:
            server.terminate()


@pytest.fixture
def stand_in():
    """A stand-in for a model's server."""
    with StandIn() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_url(postgres):
    """One database for the whole session. `postgres.new_database()` makes an empty one."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, tmp_path_factory):
    from django.conf import settings

    if request.config.getoption("--postgres"):
        from labapp.config.postgres import base
        from labapp.config.stores import postgres_settings

        # A whole test is one transaction, and may be idle for as long as it likes.
        base.TAKE_TURN = base.TAKE_TURN.replace("session_timeout = '10s'", "session_timeout = '1h'")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DATABASE_URL", request.getfixturevalue("postgres").url)
            settings.DATABASES["default"].update(postgres_settings())
    else:
        # A file, as a lab has. In memory, a thread that reads a table fails at once while another writes it.
        file = tmp_path_factory.mktemp("database") / "lab.sqlite3"
        settings.DATABASES["default"].setdefault("TEST", {})["NAME"] = str(file)


@pytest.fixture(scope="session")
def django_db_keepdb(request):
    """The server is thrown away whole, and threads that still hold connections would keep it from dropping one."""
    return request.config.getoption("--postgres")


@pytest.fixture(scope="session")
def new_data_dir(lab_data_dir):
    """Makes the data folder of an independent lab, empty but for the light builds and the `heavy` ones named."""
    from sandboxes.machine.layout import Layout
    from sandboxes.runtime import reap

    for provider in ("none", "wasm"):
        lab("run", "--task", "hello", "--provider", provider, "--posture", "open")
    parent, made = Path(tempfile.mkdtemp(dir=environment.TESTS_DIR)), []

    def make(under=parent, heavy=()):
        made.append(Path(tempfile.mkdtemp(dir=under)))
        layout = Layout(made[-1])
        layout.machine_dir.mkdir(mode=0o700)
        layout.cache_dir.mkdir()
        names = ("image", "runsc", "wasm", *heavy)
        builds = [build for name in names for build in Layout(lab_data_dir).cache_dir.glob(f"{name}-*")]
        # Links are quick, but a folder elsewhere may be on another disk, or be given to another user.
        linked = ["--link"] if under == parent else []
        subprocess.run(["cp", "--archive", *linked, *builds, layout.cache_dir], check=True)
        return made[-1]

    yield make
    for data_dir in made:
        reap(data_dir)
    shutil.rmtree(parent)


@pytest.fixture(scope="session")
def site(new_data_dir):
    """A real `./lab up`, with `.url`, `.passwords` and `.data_dir`. It measures no baseline."""
    with Site(new_data_dir()) as running:
        yield running
