"""One provider's limits on sandboxes at once and minutes a day, shared by every command on one data folder."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.locks import RETRY_S, locked, try_lock
from sandboxes.policy import ceilings
from sandboxes.providers.cloud.settings import Limits

LONGEST_LIFE_S = ceilings.RUN_WALL_CLOCK_S + 60
SHORTEST_LIFE_S = 30
SEAT_WAIT_S = 15


@dataclass(frozen=True)
class Charge:
    day: str
    lifetime_s: int
    began: float = field(default_factory=time.monotonic)


class Allowance:
    """A sandbox's whole lifetime is charged before it is made, so not even a killed runner can overspend."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ledger = folder / "used.json"

    def left_s(self, limits: Limits) -> int:
        """Raises LabError if that is too little for a sandbox."""
        left_s = limits.minutes_a_day * 60 - self.used_s()
        if left_s < SHORTEST_LIFE_S:
            raise LabError(
                f"Today's {limits.minutes_a_day} minutes are spent, or held by sandboxes that are still running. "
                "They start again at 00:00 UTC. An administrator can raise LAB_CLOUD_MINUTES."
            )
        return left_s

    def used_s(self) -> int:
        try:
            return int(json.loads(self._ledger.read_text()).get(today(), 0))
        except FileNotFoundError:
            return 0
        except (OSError, ValueError, TypeError, AttributeError):
            raise LabError(f"The record of minutes used cannot be read. Delete {self._ledger}.") from None

    async def charge(self, limits: Limits) -> Charge:
        async with locked(self._file("used.lock")):
            charge = Charge(today(), min(self.left_s(limits), LONGEST_LIFE_S))
            self._add(charge.lifetime_s)
        return charge

    async def refund(self, charge: Charge) -> None:
        """Gives back what was not used. Call it only once the sandbox is known to be gone."""
        unused_s = charge.lifetime_s - math.ceil(time.monotonic() - charge.began)
        async with locked(self._file("used.lock")):
            if charge.day == today() and unused_s > 0:
                self._add(-unused_s)

    @asynccontextmanager
    async def seat(self, limits: Limits) -> AsyncIterator[None]:
        """Raises LabError if none comes free."""
        deadline = time.monotonic() + SEAT_WAIT_S
        seats = [self._file(f"seat-{number}.lock") for number in range(limits.sandboxes)]
        while not (taken := next(filter(None, map(try_lock, seats)), None)):
            if time.monotonic() > deadline:
                raise LabError(
                    f"The limit on cloud sandboxes at once, {limits.sandboxes}, is reached. Try again when another "
                    "run has ended. An administrator can raise LAB_CLOUD_SANDBOXES."
                )
            await asyncio.sleep(RETRY_S)
        with taken:
            yield

    def _add(self, seconds: int) -> None:
        draft = self._file("used.draft")
        draft.write_text(json.dumps({today(): max(self.used_s() + seconds, 0)}))
        draft.replace(self._ledger)

    def _file(self, name: str) -> Path:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._folder / name


def today() -> str:
    return datetime.now(UTC).date().isoformat()
