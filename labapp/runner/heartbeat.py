"""Tells the web process, through the database, that this runner is alive and what it can run."""

from datetime import timedelta

from django.utils import timezone

from labapp.runner.database import in_database
from labapp.runner.player import free_disk_mb
from labapp.runs.models import Heartbeat
from sandboxes.report import ProviderStatus
from sandboxes.runtime import Runtime

ALIVE_FOR = timedelta(seconds=15)
_NEEDS_RESTART = {"available": False, "reason": "It could not run when the runner started. Restart the lab."}


class Pulse:
    def __init__(self, runner: str) -> None:
        self._runner = runner
        self.preparing = "Starting"
        self.served: list[str] | None = None  # The providers whose jobs it takes, once that is settled.

    def note_progress(self, message: str) -> None:
        if self.served is None:
            self.preparing = message

    async def beat(self, runtime: Runtime) -> None:
        statuses = [self._as_served(status).model_dump(mode="json") for status in await runtime.statuses()]
        values = {
            "alive_until": timezone.now() + ALIVE_FOR,
            "slots": runtime.slots,
            "free_disk_mb": free_disk_mb(),
            "preparing": self.preparing[:200] if self.served is None else "",
            "providers": statuses,
        }
        await in_database(Heartbeat.objects.update_or_create, runner=self._runner, defaults=values)

    async def end(self) -> None:
        """The row stays, so that the Launch page can still list the providers."""
        await in_database(Heartbeat.objects.filter(runner=self._runner).update, alive_until=timezone.now())

    def _as_served(self, status: ProviderStatus) -> ProviderStatus:
        is_served = self.served is None or status.name in self.served
        return status.model_copy(update=_NEEDS_RESTART) if status.available and not is_served else status
