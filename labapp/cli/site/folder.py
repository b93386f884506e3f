"""The site's parts of the data folder."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from labapp.cli.console import CommandError
from sandboxes.machine.layout import is_root
from sandboxes.machine.uids import WEB_UID

DEMO_USERS = ("instructor", "student")
# Without the letters and digits that are mistaken for one another on a projector.
PASSWORD_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


class Secrets(BaseModel):
    secret_key: str
    demo_passwords: dict[str, str]


class SiteFolder:
    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self.site_dir = data_dir / "site"
        self.source_dir = self.site_dir / "source"
        self.redis_config = self.site_dir / "redis.conf"
        self.secrets_file = self.site_dir / "secrets.json"
        self.logs_dir = data_dir / "logs"
        self.web_dir = data_dir / "web"
        self.database = self.web_dir / "lab.sqlite3"

    def log(self, program: str) -> Path:
        return self.logs_dir / f"{program}.log"

    @contextmanager
    def claimed(self, url: str) -> Iterator[int]:
        """Makes the folders, for this site alone. The claim lasts while any process holds the descriptor."""
        for folder in (self.site_dir, self.logs_dir, self.web_dir):
            folder.mkdir(mode=0o700, exist_ok=True)
        with (self.site_dir / "lock").open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                raise CommandError(
                    f"This lab is already up, at {lock.read()}\n"
                    "Stop it first, or set LAB_DATA_DIR to another folder for a second, independent lab."
                ) from None
            lock.truncate(0)
            print(url, end="", file=lock, flush=True)
            yield lock.fileno()

    def last_url(self) -> str:
        return (self.site_dir / "lock").read_text()

    def hand_database_to_web(self) -> None:
        """SQLite gives its side files the database's owner and mode, even when the runner, as root, makes them."""
        if self.database.is_symlink():
            raise CommandError(f"{self.database} is a link, which the lab does not follow. Put the file itself there.")
        self.database.touch(mode=0o600)
        if is_root():
            # A restored backup is root's until now.
            for path in (self.web_dir, *self.web_dir.glob(f"{self.database.name}*")):
                os.chown(path, WEB_UID, WEB_UID, follow_symlinks=False)

    def secrets(self) -> Secrets:
        """Generated on the first start, and the same from then on."""
        path = self.secrets_file
        if not path.exists():
            write_private(path, new_secrets().model_dump_json())
        try:
            return Secrets.model_validate_json(path.read_bytes())
        except ValidationError:
            raise CommandError(f"{path} is damaged. Restore it, or delete it, which signs everyone out.") from None


def new_secrets() -> Secrets:
    return Secrets(secret_key=secrets.token_hex(32), demo_passwords={user: _password() for user in DEMO_USERS})


def write_private(path: Path, text: str) -> None:
    """Whole or not at all, and for its owner alone."""
    draft = path.with_name(f"{path.name}.new")
    draft.touch(mode=0o600)
    with draft.open("w", errors="surrogateescape") as file:
        print(text, file=file, flush=True)
        os.fsync(file)
    draft.replace(path)


def _password() -> str:
    return "-".join("".join(secrets.choice(PASSWORD_ALPHABET) for _ in range(4)) for _ in range(4))
