"""A fault of the lab's own is a `lab_error`, never a weaker sandbox, and the next run works."""

import asyncio
import os
import shutil
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.errors import LabError
from sandboxes.machine import commands
from sandboxes.policy.presets import OPEN
from sandboxes.providers.containers import engine
from sandboxes.runtime import Runtime
from tests.live import wait_for
from tests.sandboxes import running
from tests.sandboxes.running import open_rig

pytestmark = pytest.mark.usefixtures("needs_root")


async def test_the_engine_comes_back_after_dying_in_a_run(runtime, play):
    await runtime.ready("docker")

    def kill_engine(event):
        if event.kind == "started":
            os.kill(runtime.engine.pid, signal.SIGKILL)

    assert (await running.run(runtime, TASKS["hello"], "docker", OPEN, kill_engine)).outcome == "lab_error"
    assert not list(runtime.layout.stages_dir.iterdir())
    assert (await play("honest-work")).job.done


@pytest.mark.slow
async def test_an_engine_that_hangs_is_replaced(runtime, play, monkeypatch):
    await runtime.ready("docker")

    def hang_engine(event):
        if event.kind == "started":
            os.kill(runtime.engine.pid, signal.SIGSTOP)
            monkeypatch.setattr(engine, "PING_WAIT_S", 1)

    report = await running.run(runtime, TASKS["hello"], "docker", OPEN, hang_engine)
    monkeypatch.undo()
    assert (report.outcome, report.reason) == ("lab_error", "The lab's Docker engine died during the run.")
    assert (await play("hello")).outcome == "completed"


async def test_a_rig_that_outlives_its_engine_is_a_lab_error_even_once_there_is_another(runtime):
    await runtime.ready("docker")

    async def outlive():
        async with open_rig(runtime, "docker", OPEN):
            os.kill(runtime.engine.pid, signal.SIGKILL)
            await asyncio.to_thread(wait_for, lambda: not runtime.engine.pid, "the engine to die")
            await runtime.ready("docker")

    with pytest.raises(LabError, match="engine died"):
        await outlive()


async def test_a_data_folder_may_be_where_the_engine_cannot_see(runtime):
    await runtime.ready("docker")
    with TemporaryDirectory(dir="/run") as folder:
        async with Runtime(Path(folder)) as other:
            other.layout.machine_dir.mkdir()
            other.layout.cache_dir.symlink_to(runtime.layout.cache_dir)
            assert (await running.run(other, TASKS["hello"], "docker", OPEN)).outcome == "completed"


async def test_deleting_the_data_folder_leaves_nothing_behind(runtime, tmp_path):
    await runtime.ready("none")
    async with Runtime(tmp_path) as other:
        other.layout.machine_dir.mkdir()
        other.layout.cache_dir.symlink_to(runtime.layout.cache_dir)
        machine = await other.ready("none")
        shutil.rmtree(other.layout.machine_dir)
        assert machine.cgroup.unified.exists()
    assert not machine.cgroup.unified.exists()
    assert not other.layout.runtime_dir.exists()


async def test_a_broken_program_makes_its_provider_unavailable(tmp_path, monkeypatch):
    (tmp_path / "runsc").symlink_to("/bin/false")
    monkeypatch.setitem(commands.CLEAN_ENVIRONMENT, "PATH", f"{tmp_path}:{commands.SYSTEM_PATH}")
    statuses = await Runtime(tmp_path / "lab").statuses()
    assert [status.name for status in statuses if not (status.available or status.caveat)] == ["gvisor"]


async def test_a_missing_program_is_named_with_its_package(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "SYSTEM_PATH", str(tmp_path / "bin"))
    (tmp_path / "bin").mkdir()
    for name in ("apt-get", "ip", "nft", "nsenter", "dockerd"):
        (tmp_path / "bin" / name).symlink_to("/bin/true")
    async with Runtime(tmp_path / "lab") as runtime:
        report = await running.run(runtime, TASKS["hello"], "gvisor", OPEN)
        status = await runtime.status("gvisor")
    assert (report.outcome, report.stdout, status.available) == ("lab_error", "", False)
    assert "apt-get install runsc" in report.reason
    assert status.reason in report.reason
