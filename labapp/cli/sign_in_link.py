"""Gets a locked-out user back in. It works beside a live site, and writes only to its database."""

import os
import subprocess
from urllib.parse import urljoin

from labapp.cli.console import CommandError, inert, progress
from labapp.cli.folders import SOURCE_ROOT, open_data_dir
from labapp.cli.site.confinement import as_web_user
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.programs import PYTHON_MODULE
from sandboxes.machine.layout import is_root
from sandboxes.policy.posture import InputError


def print_link(username: str) -> None:
    folder = SiteFolder(open_data_dir())
    if not folder.redis_config.exists():
        raise CommandError(f"No site has run in {folder.data_dir}. Use the same sudo and LAB_DATA_DIR as for ./lab up.")
    if not (path := _ask_database(folder, username)):
        raise InputError({"username": f"no open account is named {username[:150]!r}"})
    progress("It works once, for 24 hours. Whoever opens it chooses the account's new password.")
    print(inert(urljoin(os.environ.get("LAB_PUBLIC_URL") or folder.last_url(), path)))


def _ask_database(folder: SiteFolder, username: str) -> str:
    command = [*PYTHON_MODULE, "labapp.cli.site.reset"]
    settings = {"DJANGO_SETTINGS_MODULE": "labapp.settings", "LAB_DATA_DIR": str(folder.data_dir)}
    done = subprocess.run(
        as_web_user(folder, command) if is_root() else command,
        env=os.environ | settings | {"PYTHONPATH": str(SOURCE_ROOT)},
        input=username,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,  # So that the web user cannot type into this terminal.
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise CommandError(f"The database could not be used. After an upgrade, run ./lab up first.\n{cause}")
    return done.stdout.strip()
