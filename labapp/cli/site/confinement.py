"""Runs a command as the web user, who sees only what the site needs and can never become root.

The view is built by root and holds no closed folder, so the checkout and Python may be under any home.
"""

import os
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import django

from labapp.cli.console import CommandError
from labapp.cli.folders import SOURCE_ROOT
from labapp.cli.packages import SYSTEM_PATH
from labapp.cli.site.folder import SiteFolder
from labapp.config.stores import redis_ca_file
from sandboxes.machine.jail import SYSTEM_PATHS, Access, jailed
from sandboxes.machine.uids import WEB_UID

SOURCE_PARTS = ("labapp", "sandboxes", "templates", "static")
SERVICE_PATHS = ("/run/systemd/resolve", "/run/postgresql")
PASSED_VARIABLES = ("LAB_", "DATABASE_URL", "DJANGO_SETTINGS_MODULE", "LANG", "LC_", "TZ")


def copy_source(folder: SiteFolder) -> None:
    """The web user reads a copy, since a checkout made under a strict umask is closed file by file."""
    check_packages_are_open(Path(django.__file__), [Path(sys.prefix), Path(sys.base_prefix)])
    shutil.rmtree(folder.source_dir, ignore_errors=True)
    folder.source_dir.mkdir()
    for part in SOURCE_PARTS:
        # An installed package has its templates and static files inside labapp.
        if (SOURCE_ROOT / part).is_dir():
            shutil.copytree(SOURCE_ROOT / part, folder.source_dir / part, ignore_dangling_symlinks=True)
    subprocess.run(["chmod", "-R", "u=rwX,go=rX", folder.source_dir], check=True)


def check_packages_are_open(sample: Path, prefixes: Sequence[Path]) -> None:
    """Closed folders above Python's own do no harm. `sample` is a file of one of the lab's dependencies."""
    top = next((prefix for prefix in prefixes if sample.is_relative_to(prefix)), None)
    if not top:
        raise CommandError(
            f"The site runs as another user, who cannot import from {sample.parents[1]}. "
            "Install the lab in a virtual environment, and not with pip's --user or --target."
        )
    if not all(path.stat().st_mode & stat.S_IROTH for path in (sample, *sample.parents) if path.is_relative_to(top)):
        raise CommandError(
            f"The site runs as another user, who cannot read {top}. Open it: chmod -R go+rX {shlex.quote(str(top))}"
        )


def as_web_user(folder: SiteFolder, command: Sequence[str]) -> list[str]:
    """The command line by which root runs `command` as the web user."""
    # Names only: a value on a command line could be read by every user.
    withheld = [f"--unset={name}" for name in os.environ if not name.startswith(PASSED_VARIABLES)]
    inside = ("env", "HOME=/tmp", f"PYTHONPATH={folder.source_dir}", *command)
    return [
        "env",
        *withheld,
        f"PYTHONPATH={SOURCE_ROOT}",
        f"PATH={SYSTEM_PATH}",
        *jailed(_view(folder), WEB_UID, inside),
    ]


def _view(folder: SiteFolder) -> list[tuple[Access, str]]:
    """Each path covers those before it: the data folder may be under a system path, and Python under it."""
    needed = (sys.base_prefix, sys.prefix, folder.source_dir, folder.redis_config, redis_ca_file())
    return [
        *((Access.READ, path) for path in (*SYSTEM_PATHS, *SERVICE_PATHS)),
        (Access.EMPTY, str(folder.data_dir)),
        *((Access.READ, str(path)) for path in needed if path),
        (Access.WRITE, str(folder.web_dir)),
        # As a mount point, the database cannot be swapped for a link that the runner would follow.
        (Access.WRITE, str(folder.database)),
    ]
