import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests import environment
from tests.live import ENDING_WITH_PARENT, Site, free_port, is_listening, lab, wait_for


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="add soaks and deployment tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def lab_data_dir():
    """The tests' own data folder, whatever the environment says."""
    environment.LAB_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    return environment.LAB_DATA_DIR


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    port, password = free_port(), secrets.token_hex(16)
    config = tmp_path_factory.mktemp("redis") / "redis.conf"
    config.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
    command = [*ENDING_WITH_PARENT, "redis-server", config]
    with subprocess.Popen(command, cwd=config.parent, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: is_listening(port), "Redis")
            yield f"redis://:{password}@127.0.0.1:{port}/0"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def new_data_dir(lab_data_dir):
    """Makes the data folder of an independent lab, empty but for the build cache."""
    from sandboxes.machine.layout import Layout
    from sandboxes.machine.reaper import reap

    for provider in ("none", "wasm"):
        lab("run", "--task", "hello", "--provider", provider, "--posture", "open")
    parent, made = Path(tempfile.mkdtemp(dir=environment.TESTS_DIR)), []

    def make(under=parent):
        made.append(Path(tempfile.mkdtemp(dir=under)))
        layout = Layout(made[-1])
        layout.machine_dir.mkdir(mode=0o700)
        # Links are quick, but a folder elsewhere may be on another disk, or be given to another user.
        linked = ["--link"] if under == parent else []
        subprocess.run(["cp", "--archive", *linked, Layout(lab_data_dir).cache_dir, layout.cache_dir], check=True)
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
