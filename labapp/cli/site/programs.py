"""The site's programs: what each runs, as whom, and with which settings."""

import os
import sys
from collections.abc import Sequence

from labapp.cli.folders import SOURCE_ROOT
from labapp.cli.site.address import Address
from labapp.cli.site.confinement import as_web_user, copy_source
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.redis_server import configure_redis, redis_command
from sandboxes.machine.cgroups import Cgroup, unusable_reason
from sandboxes.machine.layout import Layout, is_root
from sandboxes.model.settings import KEY_SETTING
from sandboxes.providers.cloud.settings import VENDOR_PREFIXES

PYTHON_MODULE = (sys.executable, "-P", "-u", "-m")
# Browsers send nothing of any size over a websocket. Open sockets must not hold up Ctrl-C.
UVICORN_OPTIONS = (
    "--lifespan=off",
    "--ws=labapp.runs.sockets.protocol:DroppingProtocol",
    "--ws-max-size=4096",
    "--timeout-graceful-shutdown=2",
    "--timeout-worker-healthcheck=60",  # uvicorn would kill a worker that a busy machine had kept waiting for 5 s.
    "--no-access-log",
    "--no-proxy-headers",
)
DATABASE_SET_UP = (*PYTHON_MODULE, "labapp.cli.site.database")
SWEEP = (*PYTHON_MODULE, "labapp.worker")
PRECEDENCE = (*PYTHON_MODULE, "labapp.cli.site.precedence")
RUNNER = (*PYTHON_MODULE, "labapp.runner")
DJANGO_ENVIRONMENT = {"DJANGO_SETTINGS_MODULE": "labapp.config.settings", "PYTHONPATH": str(SOURCE_ROOT)}


class Programs:
    """Making one writes the files that the programs read."""

    def __init__(self, folder: SiteFolder, address: Address, secret_key: str, workers: int = 1) -> None:
        folder.hand_database_to_web()
        if is_root():
            copy_source(folder)
        self.environment = os.environ | {
            **DJANGO_ENVIRONMENT,
            "LAB_DATA_DIR": str(folder.data_dir),
            "LAB_HOST": address.host,
            "LAB_REDIS_URL": configure_redis(folder),
            "LAB_SECRET_KEY": os.environ.get("LAB_SECRET_KEY") or secret_key,
        }
        self.database_set_up = unprivileged(folder, DATABASE_SET_UP)
        # The runner comes last, so it stops first, while browsers can still be told how its runs ended.
        self.servers = {
            "redis": unprivileged(folder, redis_command(folder)),
            "web": _with_precedence(folder, unprivileged(folder, web_server(address, workers))),
            "sweep": unprivileged(folder, SWEEP),
            "runner": list(RUNNER),
        }


def web_cgroup(folder: SiteFolder) -> Cgroup | None:
    return Cgroup(Layout(folder.data_dir).web_cgroup_name) if is_root() and not unusable_reason() else None


def _with_precedence(folder: SiteFolder, command: list[str]) -> list[str]:
    cgroup = web_cgroup(folder)
    return _without_keys([*PRECEDENCE, cgroup.path, *command]) if cgroup else command


def role_environment(role: str) -> dict[str, str]:
    """For the programs of `./lab web` or `./lab runner`."""
    return os.environ | DJANGO_ENVIRONMENT | {"LAB_ROLE": role}


def web_server(address: Address, workers: int = 1) -> list[str]:
    listening = (f"--host={address.host}", f"--port={address.port}", f"--workers={workers}")
    return [*PYTHON_MODULE, "uvicorn", "labapp.asgi:application", *listening, *UVICORN_OPTIONS]


def unprivileged(folder: SiteFolder | None, command: Sequence[str]) -> list[str]:
    """Root needs the folder."""
    if is_root():
        assert folder
        command = as_web_user(folder, command)
    return _without_keys(command)


def _without_keys(command: Sequence[str]) -> list[str]:
    """The model's key and the cloud vendors' are for the runner alone, with root or without."""
    keys = [name for name in os.environ if name.startswith((KEY_SETTING, *VENDOR_PREFIXES))]
    return ["env", *(f"--unset={name}" for name in keys), "--", *command]
