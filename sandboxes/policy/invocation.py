"""How the lab was started, so that a message names a command that its reader has."""

import os
import shlex
import shutil
from pathlib import Path

# The installed script's path. The site's programs inherit it, and a checkout has none.
SCRIPT_VARIABLE = "LAB_SCRIPT"
_IN_A_CHECKOUT = "./lab"
_SUDO_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def lab_name() -> str:
    """For pages, which do not show the server's folders."""
    return Path(os.environ.get(SCRIPT_VARIABLE, "")).name or _IN_A_CHECKOUT


def lab_command() -> str:
    return _found_on(os.environ.get("PATH", ""))


def sudo_lab_command() -> str:
    """sudo has a search path of its own, which holds no virtual environment."""
    return f"sudo {_found_on(_SUDO_PATH)}"


def _found_on(search_path: str) -> str:
    script = os.environ.get(SCRIPT_VARIABLE)
    if not script or shutil.which(lab_name(), path=search_path) == script:
        return lab_name()
    return shlex.quote(script)
