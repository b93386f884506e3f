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
from sandboxes.machine.uids import WEB_UID

SOURCE_PARTS = ("labapp", "sandboxes", "templates", "static")
SYSTEM_PATHS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/run/systemd/resolve", "/run/postgresql")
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
    # bubblewrap passes no signal on. So the whole group is signalled, and bubblewrap waits for the command to end.
    return [
        *("env", "--ignore-signal=TERM", "bwrap", "--die-with-parent", "--unshare-pid", "--unshare-ipc"),
        *_view(folder),
        *_environment(folder),
        *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP"),
        *("setpriv", f"--reuid={WEB_UID}", f"--regid={WEB_UID}", "--clear-groups", "--no-new-privs"),
        *("--inh-caps=-all", "--bounding-set=-all"),
        *("env", "--default-signal=TERM", *command),
    ]


def _view(folder: SiteFolder) -> list[str]:
    words = ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", "--chdir", "/"]
    for path in SYSTEM_PATHS:
        words += _bound("--ro-bind-try", path)
    # The data folder may be under one of those, and Python may be under the data folder.
    words += ["--tmpfs", str(folder.data_dir), *_bound("--ro-bind", sys.base_prefix), *_bound("--ro-bind", sys.prefix)]
    words += [*_bound("--ro-bind", folder.source_dir), *_bound("--ro-bind-try", folder.redis_config)]
    # As a mount point, the database cannot be swapped for a link that the runner would follow.
    return [*words, *_bound("--bind", folder.web_dir), *_bound("--bind-try", folder.database)]


def _bound(option: str, path: str | os.PathLike[str]) -> list[str]:
    return ["--dir", os.path.dirname(path), option, str(path), str(path)]


def _environment(folder: SiteFolder) -> list[str]:
    """Names only: a value on a command line could be read by every user."""
    withheld = [name for name in os.environ if not name.startswith(PASSED_VARIABLES)]
    words = [word for name in withheld for word in ("--unsetenv", name)]
    for name, value in {"HOME": "/tmp", "PATH": SYSTEM_PATH, "PYTHONPATH": str(folder.source_dir)}.items():
        words += ["--setenv", name, value]
    return words
