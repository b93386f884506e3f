"""Gets a locked-out user back in. It works beside a live site, and writes only to its database."""

import os
import subprocess
from urllib.parse import urljoin

from labapp.cli.console import CommandError, inert, progress
from labapp.cli.folders import chosen_data_dir, find_data_dir
from labapp.cli.site.confinement import as_web_user
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.programs import DJANGO_ENVIRONMENT, PYTHON_MODULE
from labapp.config import stores
from labapp.config.logs import readable
from sandboxes.machine.layout import is_root
from sandboxes.policy.posture import InputError

DEFAULT_URL = "http://127.0.0.1:8000/"


def print_link(username: str) -> None:
    folder = _site_folder()
    if not (path := _ask_database(folder, username)):
        raise InputError({"username": f"no open account is named {username[:150]!r}"})
    progress("It works once, for 24 hours. Whoever opens it chooses the account's new password.")
    if not (url := os.environ.get("LAB_PUBLIC_URL") or (folder and folder.last_url())):
        progress("LAB_PUBLIC_URL is not set. If the site has another address, change the start of the link.")
    print(inert(urljoin(url or DEFAULT_URL, path)))


def _site_folder() -> SiteFolder | None:
    """None on a machine that knows the lab only by its PostgreSQL database."""
    if stores.uses_postgres():
        stores.postgres_settings()
        folder = SiteFolder(chosen_data_dir())
        return folder if os.access(folder.site_dir / "lock", os.R_OK) else None
    folder = SiteFolder(find_data_dir())
    if not folder.redis_config.exists():
        raise CommandError(f"No site has run in {folder.data_dir}. Use the same sudo and LAB_DATA_DIR as at its start.")
    return folder


def _ask_database(folder: SiteFolder | None, username: str) -> str:
    command = [*PYTHON_MODULE, "labapp.cli.site.reset"]
    done = subprocess.run(
        as_web_user(folder, command) if folder and is_root() else command,
        env=os.environ | DJANGO_ENVIRONMENT | ({"LAB_DATA_DIR": str(folder.data_dir)} if folder else {}),
        input=username,
        capture_output=True,
        text=True,
        errors="replace",
        start_new_session=True,  # So that the web user cannot type into this terminal.
    )
    if done.returncode:
        cause = readable(done.stderr).strip().rpartition("\n")[2]
        raise CommandError(f"The database could not be used. After an upgrade, start the site first.\n{cause}")
    return done.stdout.strip()
