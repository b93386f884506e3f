"""Puts a backup in the place of a stopped lab, and keeps what was there."""

import os
import shutil
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from labapp.cli.backup import archive, database
from labapp.cli.backup.taking import own_folder, prepare_for, write_backup
from labapp.cli.console import CommandError, inert, progress
from labapp.cli.sign_in_link import DEFAULT_URL
from labapp.cli.site.folder import Secrets, SiteFolder, new_secrets, write_private
from labapp.config import stores


def restore_backup(path: Path) -> None:
    prepare_for(path)
    with archive.reading(path) as backup, ExitStack() as held:
        if folder := own_folder():
            url = folder.last_url() if (folder.site_dir / "lock").exists() else DEFAULT_URL
            held.enter_context(folder.claimed(url))
        kept_as = f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S}"
        if folder and not stores.uses_postgres():
            _restore_sqlite(backup, folder, SiteFolder(folder.data_dir / kept_as))
        else:
            _restore_postgres(backup, path.with_name(f"{kept_as}.backup"))
        _restore_secrets(backup.secrets, folder)
    progress(f"Restored the lab as of {backup.manifest.made_at:%Y-%m-%d %H:%M:%S} UTC. Start the site.")


def _restore_sqlite(backup: archive.Backup, folder: SiteFolder, kept: SiteFolder) -> None:
    """The old database is never opened, since it may be damaged. It gives way only once the new one is whole."""
    draft = SiteFolder(folder.data_dir / "restoring")
    shutil.rmtree(draft.data_dir, ignore_errors=True)
    try:
        draft.data_dir.mkdir(mode=0o700)
        draft.web_dir.mkdir(mode=0o700)
        draft.hand_database_to_web()
        database.load(draft.data_dir, backup.rows)
        if any(folder.web_dir.iterdir()) or folder.secrets_file.exists():
            _set_aside(folder, kept)
        draft.web_dir.rename(folder.web_dir)
    except OSError as error:
        raise CommandError(f"Cannot restore into {folder.data_dir}: {error}") from None
    finally:
        shutil.rmtree(draft.data_dir, ignore_errors=True)


def _set_aside(folder: SiteFolder, kept: SiteFolder) -> None:
    kept.data_dir.mkdir(mode=0o700)
    kept.site_dir.mkdir(mode=0o700)
    if folder.secrets_file.exists():
        shutil.copy(folder.secrets_file, kept.secrets_file)
    folder.web_dir.rename(kept.web_dir)
    progress(inert(f"What was here is kept in {kept.data_dir}, which is a data folder of its own."))


def _restore_postgres(backup: archive.Backup, kept: Path) -> None:
    if database.postgres_has_tables():
        write_backup(kept)
        progress(inert(f"What the database held is kept in the backup {kept}."))
    database.load(None, backup.rows)


def _restore_secrets(secrets: Secrets, folder: SiteFolder | None) -> None:
    if folder:
        held = {name: value for name, value in secrets if value}  # A lab of several machines has no demo passwords.
        write_private(folder.secrets_file, new_secrets().model_copy(update=held).model_dump_json())
    if os.environ.get("LAB_SECRET_KEY", "") not in ("", secrets.secret_key):
        progress("LAB_SECRET_KEY is not the key that the backup holds, so everyone will have to sign in again.")
