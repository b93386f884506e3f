"""The site's own Redis: on loopback, behind a new password at each start, and with nothing kept on disk."""

import os
import secrets

from labapp.cli import packages
from labapp.cli.console import CommandError, progress
from labapp.cli.site.address import free_port
from labapp.cli.site.folder import SiteFolder, write_private
from sandboxes.machine.layout import is_root
from sandboxes.machine.uids import WEB_UID
from sandboxes.policy.invocation import sudo_lab_command

PACKAGE = "redis-server"
# From 7.2, Redis exits if its locale was never generated, as is usual for one that came in over SSH.
IN_PLAIN_LOCALE = ("env", "LC_ALL=C")


def configure_redis(folder: SiteFolder) -> str:
    """Returns its URL."""
    port, password = free_port(), secrets.token_hex(24)
    write_private(folder.redis_config, f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\ndir /')
    if is_root():
        os.chown(folder.redis_config, 0, WEB_UID)
        folder.redis_config.chmod(0o640)
    return f"redis://:{password}@127.0.0.1:{port}/0"


def redis_command(folder: SiteFolder) -> list[str]:
    """A user who cannot install Redis gets the distribution's package, unpacked in the data folder."""
    if installed := packages.find_program(PACKAGE):
        return [*IN_PLAIN_LOCALE, installed, str(folder.redis_config)]
    unpacked = folder.site_dir / PACKAGE
    if not unpacked.exists():
        progress(f"The system package {PACKAGE} is missing. Unpacking a copy in {unpacked}; nothing is installed.")
        if not packages.unpack(PACKAGE, unpacked):
            raise CommandError(f"Cannot fetch {PACKAGE}. Install it, or start with: {sudo_lab_command()} up")
    libraries = ":".join(map(str, unpacked.glob("usr/lib/*-linux-*")))
    program = unpacked / "usr/bin" / PACKAGE
    return [*IN_PLAIN_LOCALE, f"LD_LIBRARY_PATH={libraries}", str(program), str(folder.redis_config)]
