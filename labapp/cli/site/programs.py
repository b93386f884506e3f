"""The site's programs: what each runs, as whom, and with which settings."""

import os
import sys
from collections.abc import Sequence

from labapp.cli.folders import SOURCE_ROOT
from labapp.cli.site.address import Address
from labapp.cli.site.confinement import as_web_user, copy_source
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.redis_server import configure_redis, redis_command
from sandboxes.machine.layout import is_root
from sandboxes.providers.cloud.settings import VENDOR_PREFIXES

PYTHON_MODULE = (sys.executable, "-P", "-u", "-m")
# Browsers send nothing of any size over a websocket. Open sockets must not hold up Ctrl-C.
UVICORN_OPTIONS = ("--lifespan=off", "--ws-max-size=4096", "--timeout-graceful-shutdown=2", "--no-access-log")


class Programs:
    """Making one writes the files that the programs read."""

    def __init__(self, folder: SiteFolder, address: Address, secret_key: str) -> None:
        self._folder = folder
        folder.hand_database_to_web()
        if is_root():
            copy_source(folder)
        self.environment = os.environ | {
            "DJANGO_SETTINGS_MODULE": "labapp.settings",
            "PYTHONPATH": str(SOURCE_ROOT),
            "LAB_DATA_DIR": str(folder.data_dir),
            "LAB_HOST": address.host,
            "LAB_REDIS_URL": configure_redis(folder),
            "LAB_SECRET_KEY": os.environ.get("LAB_SECRET_KEY") or secret_key,
        }
        listening = (f"--host={address.host}", f"--port={address.port}")
        self.database_set_up = self._unprivileged([*PYTHON_MODULE, "labapp.cli.site.database"])
        # The runner comes last, so it stops first, while browsers can still be told how its runs ended.
        self.servers = {
            "redis": self._unprivileged(redis_command(folder)),
            "web": self._unprivileged(
                [*PYTHON_MODULE, "uvicorn", "labapp.asgi:application", *listening, *UVICORN_OPTIONS]
            ),
            "sweep": self._unprivileged([*PYTHON_MODULE, "django", "sweep"]),
            "runner": [*PYTHON_MODULE, "labapp.runner"],
        }

    def _unprivileged(self, command: Sequence[str]) -> list[str]:
        """The cloud vendors' keys are for the runner alone, with root or without."""
        withheld = [f"--unset={name}" for name in self.environment if name.startswith(VENDOR_PREFIXES)]
        return ["env", *withheld, "--", *(as_web_user(self._folder, command) if is_root() else command)]
