"""The backup's file: a zip of a manifest, the secrets and the database's rows. This is a released format."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from labapp.cli.console import CommandError
from labapp.cli.site.folder import Secrets
from sandboxes.policy.posture import InputError

FORMAT = 1
MANIFEST, SECRETS, ROWS = "manifest.json", "secrets.json", "database.jsonl"
MAX_SMALL_PART_BYTES = 64 * 1024
# What zipfile raises depends on which byte is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class _Version(BaseModel):
    format: int


class Manifest(_Version):
    made_at: AwareDatetime


class Backup(NamedTuple):
    manifest: Manifest
    secrets: Secrets
    rows: IO[bytes]


@contextmanager
def writing(path: Path, secrets: Secrets) -> Iterator[IO[bytes]]:
    """Gives the place for the rows. The file appears whole or not at all, and is for its owner alone."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as folder:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    archive.writestr(MANIFEST, Manifest(format=FORMAT, made_at=datetime.now(UTC)).model_dump_json())
                    archive.writestr(SECRETS, secrets.model_dump_json())
                    with archive.open(ROWS, "w", force_zip64=True) as rows:
                        yield rows
                draft.flush()
                os.fsync(draft)
            os.replace(draft.name, path)
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def reading(path: Path) -> Iterator[Backup]:
    """Checks the whole file first. Raises InputError."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise InputError({"file": f"{path} is not a file that can be read"})
    with path.open("rb") as file:
        try:
            backup = _checked(ZipFile(file))
        except InputError:
            raise
        except _DAMAGE:
            raise InputError({"file": f"{path} is damaged, cut short, or not a backup of Sandbox Lab"}) from None
        yield backup


def _checked(archive: ZipFile) -> Backup:
    manifest = _small_part(archive, MANIFEST)
    if (version := _Version.model_validate_json(manifest).format) > FORMAT:
        raise InputError({"file": f"it has format {version}, and this version reads up to {FORMAT}; upgrade first"})
    if archive.testzip():
        raise BadZipFile
    secrets = Secrets.model_validate_json(_small_part(archive, SECRETS))
    return Backup(Manifest.model_validate_json(manifest), secrets, archive.open(ROWS))


def _small_part(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as part:
        return part.read(MAX_SMALL_PART_BYTES)
