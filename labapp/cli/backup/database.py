"""Has the web user read or write the database, so that root opens nothing which that user can write."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from labapp.cli import needs
from labapp.cli.console import CommandError
from labapp.cli.site.confinement import as_web_user, copy_source
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.programs import DJANGO_ENVIRONMENT, PYTHON_MODULE
from labapp.config.logs import readable
from sandboxes.machine.layout import is_root


def dump(data_dir: Path | None, rows: IO[bytes]) -> None:
    with _program("dump", data_dir) as (_, output):
        shutil.copyfileobj(output, rows)


def load(data_dir: Path | None, rows: IO[bytes]) -> None:
    with _program("load", data_dir) as (given, _), suppress(BrokenPipeError), given:
        shutil.copyfileobj(rows, given)


def postgres_has_tables() -> bool:
    """Raises CommandError if anything else is using it."""
    with _program("check", None) as (_, output):
        return output.read().strip() == b"true"


@contextmanager
def _program(action: str, data_dir: Path | None) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Gives its input and output. PostgreSQL needs no `data_dir`."""
    with tempfile.TemporaryDirectory(prefix="sandbox-lab-") as scratch, tempfile.TemporaryFile() as log:
        folder = SiteFolder(data_dir or Path(scratch))
        with subprocess.Popen(
            _command(action, folder, Path(scratch)),
            env=os.environ | DJANGO_ENVIRONMENT | {"LAB_DATA_DIR": str(folder.data_dir)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # So that the web user cannot type into this terminal.
        ) as process:
            assert process.stdin
            assert process.stdout
            try:
                yield process.stdin, process.stdout
                process.wait()
            finally:
                process.kill()
        if process.returncode:
            log.seek(0)
            cause = readable(log.read().decode(errors="replace")).rpartition("\n")[2]
            raise CommandError(cause or "The program that uses the database was killed.")


def _command(action: str, folder: SiteFolder, scratch: Path) -> list[str]:
    command = [*PYTHON_MODULE, "labapp.cli.backup.program", action]
    if not is_root():
        return command
    needs.provide_for_web()
    (scratch / "web").mkdir()
    folder.source_dir = scratch / "source"  # The site's own copy is in use, and may be of an older version.
    copy_source(folder)
    return as_web_user(folder, command)
