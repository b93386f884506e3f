import asyncio
import os
import textwrap

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.catalogue.custom import custom_task
from sandboxes.policy.presets import OPEN
from sandboxes.providers.registry import PROVIDERS
from sandboxes.runtime import Runtime
from tests.sandboxes.cloud.fixtures import STAND_INS, _serving, stand_in_for  # noqa: F401
from tests.sandboxes.running import CASE
from tests.sandboxes.running import run as run_scenario

LOCAL_PROVIDERS = [name for name, kind in PROVIDERS.items() if not kind.traits.caveat]


@pytest.fixture(scope="package")
async def runtime(lab_data_dir):
    async with Runtime(lab_data_dir) as opened:
        yield opened


def pytest_generate_tests(metafunc):
    """A contract case also runs on the cloud's stand-ins. With `--check`, it runs on that real provider alone."""
    case, checked = metafunc.definition, metafunc.config.getoption("--check")
    if "provider" not in metafunc.fixturenames or any(
        "provider" in mark.args[0] for mark in case.iter_markers("parametrize")
    ):
        return
    names = [*LOCAL_PROVIDERS, *STAND_INS] if case.get_closest_marker("contract") else LOCAL_PROVIDERS
    names = [checked] if checked else names
    if case.get_closest_marker("needs_stage"):
        names = [name for name in names if PROVIDERS[name].traits.has_stage]
    # `vm` is `microvm` on another board. What the guest and the harness do is the same behind every Linux boundary.
    repeats = {"vm", "process", "dind", "microvm", "modal"} if case.get_closest_marker("any_boundary") else {"vm"}
    cases = [pytest.param(name, marks=[pytest.mark.slow] if name in repeats else []) for name in names]
    metafunc.parametrize("provider", cases, indirect=True)


@pytest.fixture
async def provider(request, stand_in_for):  # noqa: F811
    if request.param in STAND_INS and not request.config.getoption("--check"):
        await stand_in_for(request.param)
    if marker := request.node.get_closest_marker("differs"):
        reason = marker.kwargs.get(request.param)
        request.applymarker(pytest.mark.xfail(reason is not None, reason=str(reason), raises=AssertionError))
    return request.param


@pytest.fixture
def play(runtime, pytestconfig):
    """Runs a task, a task's name, or source code. As root, a missing provider is a failure and never a skip.

    An emulated boot takes seconds, so a virtual machine is restored unless the test, `--slow` or `--check` asks.
    """
    boots = pytestconfig.getoption("--slow") or pytestconfig.getoption("--check")

    async def run(task, provider="docker", posture=OPEN, **options):
        _skip_without_root(provider)
        if isinstance(task, str):
            task = TASKS.get(task) or custom_task(textwrap.dedent(task))
            if not (
                task.origin or PROVIDERS[provider].traits.takes_custom_code
            ):  # A case's source is fixed, not a user's.
                task = task.model_copy(update={"origin": CASE})
        if "restored" in PROVIDERS[provider].traits.start_kinds and not boots:
            options.setdefault("start_kind", "restored")
        report = await run_scenario(runtime, task, provider, posture, **options)
        if report.outcome == "lab_error":
            pytest.fail(report.reason)
        return report

    return run


@pytest.fixture
async def start(play):
    """Starts a run, and returns once it has printed `ready`. The run is cancelled when the test ends."""
    started = []

    class Running:
        def __init__(self):
            self.cancel, self.stdout, self.ready = asyncio.Event(), "", asyncio.Event()

        def see(self, event):
            self.stdout += event.message if event.kind == "stdout" else ""
            if "ready\n" in self.stdout:
                self.ready.set()

        async def stop(self):
            self.cancel.set()
            return await self.report

    async def begin(source, provider="docker", posture=OPEN):
        _skip_without_root(provider)
        running = Running()
        running.report = asyncio.create_task(
            play(source, provider, posture, on_event=running.see, cancel=running.cancel)
        )
        started.append(running)
        ready = asyncio.create_task(running.ready.wait())
        await asyncio.wait([ready, running.report], return_when=asyncio.FIRST_COMPLETED)
        ready.cancel()
        assert running.ready.is_set(), running.report.result()
        return running

    yield begin
    for running in started:
        await running.stop()


def _skip_without_root(provider):
    if os.geteuid() != 0 and provider != "wasm" and PROVIDERS[provider].traits.has_stage:
        pytest.skip(f"{provider} needs root")


@pytest.fixture
def needs_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def pytest_configure(config):
    config.addinivalue_line("markers", "differs(provider=reason): a strict expected failure on those providers")
    config.addinivalue_line("markers", "any_boundary: only --slow repeats it on the slower providers")
    config.addinivalue_line("markers", "contract: a case that the cloud providers must pass too")
    config.addinivalue_line("markers", "needs_stage: it reads the stage or the host's cgroups, so not in the cloud")
