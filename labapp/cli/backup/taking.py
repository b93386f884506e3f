"""Takes a backup, beside a live site or a stopped one."""

import os
import signal
from pathlib import Path

from labapp.cli.backup import archive, database
from labapp.cli.console import CommandError, inert, progress
from labapp.cli.folders import chosen_data_dir, find_data_dir, open_data_dir
from labapp.cli.site.folder import Secrets, SiteFolder
from labapp.config import stores
from sandboxes.policy.posture import InputError


def take_backup(path: Path) -> None:
    prepare_for(path)
    if os.path.lexists(path):
        raise InputError({"file": f"{path} is there already, and a backup replaces no file; choose a new name"})
    if not _needs_no_folder() and not (data_dir := find_data_dir()).exists():
        raise _no_site_in(data_dir)
    write_backup(path)
    progress(inert(f"Wrote {path}, {path.stat().st_size / 1e6:,.2f} MB. It holds the lab's secrets: keep it private."))


def prepare_for(path: Path) -> None:
    """What a backup and a restore both begin with. Raises InputError."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are removed, as after Ctrl-C.
    folder = SiteFolder(chosen_data_dir())
    if stores.database_settings(folder.data_dir)["NAME"] != folder.database and not stores.uses_postgres():
        raise InputError({"DATABASE_URL": "backups take PostgreSQL, or the data folder's own SQLite file"})
    if any(os.path.realpath(parent) == str(folder.web_dir) for parent in path.absolute().parents):
        raise InputError({"file": f"the site can write to {folder.web_dir}, so keep backups elsewhere"})


def write_backup(path: Path) -> None:
    folder = own_folder()
    data_dir = _sqlite_data_dir(folder) if folder and not stores.uses_postgres() else None
    with archive.writing(path, _secrets_in_use(folder)) as rows:
        database.dump(data_dir, rows)


def own_folder() -> SiteFolder | None:
    """The folder that holds the lab's secrets, made if it is missing. None for a lab that keeps none there."""
    return None if _needs_no_folder() else SiteFolder(open_data_dir())


def _needs_no_folder() -> bool:
    """Whether the environment names both the database and the key, as it does for a web process that runs alone."""
    is_alone = stores.uses_postgres() and bool(os.environ.get("LAB_SECRET_KEY"))
    return is_alone and not os.path.exists(SiteFolder(chosen_data_dir()).secrets_file)


def _sqlite_data_dir(folder: SiteFolder) -> Path:
    if folder.database.is_symlink():
        raise CommandError(f"{folder.database} is a link, which the lab does not follow. Put the file itself there.")
    if not folder.database.exists():
        raise _no_site_in(folder.data_dir)
    return folder.data_dir


def _no_site_in(data_dir: Path) -> CommandError:
    return CommandError(
        f"No site has run in {data_dir}. Use the site's sudo, LAB_DATA_DIR, DATABASE_URL and LAB_SECRET_KEY."
    )


def _secrets_in_use(folder: SiteFolder | None) -> Secrets:
    secrets = folder.secrets() if folder and folder.secrets_file.exists() else Secrets(secret_key="", demo_passwords={})
    return secrets.model_copy(update={"secret_key": os.environ.get("LAB_SECRET_KEY") or secrets.secret_key})
