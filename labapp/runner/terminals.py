"""The runner's own checks on a terminal, and the relay of its bytes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from labapp.runner.relay import relayed
from labapp.runs.models import Run
from labapp.terminals import capacity
from labapp.terminals.access import why_no_keys
from sandboxes.catalogue.terminal import Limits, why_not_kept
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.policy.posture import InputError
from sandboxes.report import ProviderStatus

LIMITS = Limits()


@asynccontextmanager
async def open_terminal(run: Run, status: ProviderStatus, open_runs: set[int]) -> AsyncIterator[Terminal]:
    """Opens a run's terminal and relays its bytes. `open_runs` has this runner's other terminals. Raises InputError."""
    if reason := why_not_kept(status):
        raise InputError({"provider": reason})
    if len(open_runs) >= capacity.for_one_runner():
        raise InputError({"launch": f"It keeps {capacity.for_one_runner()} terminals at once, and none is free."})
    terminal = Terminal(LIMITS, takes_keys=not why_no_keys(run, status, via_proxy=False))
    open_runs.add(run.pk)
    try:
        async with relayed(run, terminal):
            yield terminal
    finally:
        open_runs.remove(run.pk)
