"""Which providers a runner offers, and which of those it has prepared. `./lab up` uses it too, without Django."""

import logging
import math
import os
import re
import time
from collections.abc import Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass

from sandboxes.errors import LabError
from sandboxes.policy.posture import InputError
from sandboxes.pools.pool import Pool
from sandboxes.pools.self_test import self_test
from sandboxes.providers.registry import PROVIDERS
from sandboxes.report import ProviderStatus
from sandboxes.runtime import Runtime

logger = logging.getLogger(__name__)

SETTING = "LAB_PROVIDERS"
POOL_SETTING, DEFAULT_POOL_MB = "LAB_POOL_MB", 1024
FIRST_NOTE = "Checking the machine"
WAITING = "It will be built once the lab has measured the lighter providers."
FIRST_RETRY_S, LONGEST_RETRY_S = 30, 3600

# Builds and runs share one machine, and only the task that speaks tells whose progress it is.
_listener: ContextVar[Callable[[str], None]] = ContextVar("listener", default=lambda message: None)


def note_progress(message: str) -> None:
    """A runner's Runtime reports here."""
    _listener.get()(message)


def offered_names() -> list[str]:
    """Raises InputError."""
    names = os.environ.get(SETTING, "").replace(",", " ").split()
    for name in names:
        if name not in PROVIDERS:
            raise InputError({SETTING: f"there is no provider {name[:80]!r}; choose from {', '.join(PROVIDERS)}"})
    return [name for name in PROVIDERS if name in names or not names]


def pool_budget_mb() -> int:
    """Raises InputError."""
    text = os.environ.get(POOL_SETTING, "").strip() or str(DEFAULT_POOL_MB)
    if not re.fullmatch(r"[0-9]{1,7}", text):
        raise InputError({POOL_SETTING: f"{text[:80]!r} is not a whole number of megabytes, from 0 to 9999999"})
    return int(text)


@dataclass(frozen=True)
class _Failure:
    """Why a provider could not be prepared, and when it is next tried."""

    cause: str
    pause_s: float
    retry_at: float

    @property
    def reason(self) -> str:
        minutes = max(1, math.ceil((self.retry_at - time.monotonic()) / 60))
        return f"It could not be prepared: {self.cause.rstrip('.')}. The lab tries again in about {minutes} min."


class RunnerProviders:
    def __init__(self, runtime: Runtime, names: Collection[str], pool: Pool | None = None) -> None:
        self.runtime = runtime
        self.pool = pool or Pool(runtime)
        self.names = [name for name in runtime.providers if name in names]
        self.starting = FIRST_NOTE  # The light providers' progress, until they are prepared.
        self._unprepared = dict.fromkeys(self.names, WAITING)
        self._failures: dict[str, _Failure] = {}

    async def statuses(self) -> list[ProviderStatus]:
        return [await self.status(name) for name in self.runtime.providers]

    async def status(self, name: str) -> ProviderStatus:
        status = (await self.runtime.status(name)).model_copy(update={"start_kinds": self.pool.start_kinds(name)})
        if name not in self.names:
            return _withheld(status, f"It is switched off. An administrator can add {name} to {SETTING}.")
        if name in self._failures:
            retrying = self._unprepared.get(name)
            return _withheld(status, retrying or self._failures[name].reason, preparing=bool(retrying))
        # Runs wait in line for the light providers of a runner that is starting.
        if status.available and name in self._unprepared and (self._is_heavy(name) or not self.starting):
            return _withheld(status, self._unprepared[name], preparing=True)
        return status

    async def prepare_light(self) -> None:
        for name in self.names:
            if not self._is_heavy(name) and (await self.status(name)).available:
                await self.prepare(name)
        self.starting = ""

    async def next_to_prepare(self) -> str | None:
        """A heavy provider, or one that was unavailable at the start and is so no longer. Then one that failed."""
        for name in list(self._unprepared):
            if (await self.status(name)).preparing:
                return name
        return next((name for name, failure in self._failures.items() if failure.retry_at <= time.monotonic()), None)

    async def prepare(self, name: str) -> None:
        """Whatever goes wrong costs only this provider. It is tried again, after a pause that doubles each time."""

        def note(message: str) -> None:
            if self.starting:
                self.starting = message
            elif name in self._unprepared:
                self._unprepared[name] = f"{message.rstrip('.')}."

        self._unprepared.setdefault(name, WAITING)
        listening = _listener.set(note)
        note(FIRST_NOTE)
        try:
            await self_test(self.runtime, name)
            self._failures.pop(name, None)
        except Exception as error:
            cause = str(error.__cause__ or error) if isinstance(error, LabError) else repr(error)
            logger.warning("Could not prepare %s: %s", name, cause, exc_info=not isinstance(error, LabError))
            last = self._failures.get(name)
            pause_s = min(2 * last.pause_s, LONGEST_RETRY_S) if last else FIRST_RETRY_S
            self._failures[name] = _Failure(cause, pause_s, time.monotonic() + pause_s)
        finally:
            _listener.reset(listening)
        del self._unprepared[name]
        self.pool.expect(set(self.names) - {*self._unprepared, *self._failures})

    def _is_heavy(self, name: str) -> bool:
        return self.runtime.providers[name].traits.is_heavy


def _withheld(status: ProviderStatus, reason: str, *, preparing: bool = False) -> ProviderStatus:
    return status.model_copy(update={"available": False, "reason": reason, "preparing": preparing})
