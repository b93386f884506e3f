"""Where the lab's source and its data are."""

import os
import stat
from pathlib import Path

from labapp.cli.console import CommandError, progress
from sandboxes.machine.layout import is_root

SOURCE_ROOT = Path(__file__).resolve().parents[2]
ELSEWHERE = "Set LAB_DATA_DIR to a new folder."


def default_data_dir() -> Path:
    if is_root():
        return Path("/var/lib/sandbox-lab")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "sandbox-lab"


def chosen_data_dir() -> Path:
    return Path(os.environ.get("LAB_DATA_DIR") or default_data_dir()).expanduser().resolve()


def open_data_dir() -> Path:
    """Makes the data folder if it is missing. One that is there keeps its mode: the parts inside are closed."""
    return _own_folder(chosen_data_dir(), may_make=True)


def find_data_dir() -> Path:
    """The same folder, for a command that only reads it. It may be missing, and is never made."""
    return _own_folder(chosen_data_dir(), may_make=False)


def _own_folder(folder: Path, *, may_make: bool) -> Path:
    if not (may_make or os.path.lexists(folder)):
        return folder
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise CommandError(f"Cannot make the data folder {folder}: {error.strerror}. {ELSEWHERE}") from None
    status = folder.lstat()
    if status.st_mode & stat.S_IWOTH:
        raise CommandError(f"Every user can write to the data folder {folder}. {ELSEWHERE}")
    if status.st_uid == os.geteuid():
        return folder
    if is_root() and str(status.st_uid) == os.environ.get("SUDO_UID") and folder.name != "as-root":
        # Taking the folder over would break that user's next start without sudo.
        progress(f"{folder} is not root's, so this lab keeps its data in {folder / 'as-root'}")
        return _own_folder(folder / "as-root", may_make=may_make)
    raise CommandError(f"The data folder {folder} belongs to another user (uid {status.st_uid}). {ELSEWHERE}")
