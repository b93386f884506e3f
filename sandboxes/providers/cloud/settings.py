"""What the administrator allows in the cloud, read from the environment."""

import os
import re
from dataclasses import dataclass

from sandboxes.errors import LabError

# The SDKs' own variables, keys included. Of the site's programs, only the runner gets them.
VENDOR_PREFIXES = ("E2B_", "MODAL_")
MAX_SANDBOXES = 100
MAX_MINUTES = 100_000
MAX_HOSTS = 32

_HOST = re.compile(r"(?=.{4,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,63}")


@dataclass(frozen=True)
class Limits:
    """Each provider has these to itself."""

    sandboxes: int
    minutes_a_day: int
    hosts: tuple[str, ...]  # The most that any posture can reach.


def is_enabled(provider: str) -> bool:
    return provider in _words("LAB_CLOUD")


def read_limits() -> Limits:
    """Raises LabError, which names the variable."""
    return Limits(
        _number("LAB_CLOUD_SANDBOXES", 4, MAX_SANDBOXES), _number("LAB_CLOUD_MINUTES", 120, MAX_MINUTES), _hosts()
    )


def _words(variable: str) -> list[str]:
    return os.environ.get(variable, "").lower().replace(",", " ").split()


def _number(variable: str, default: int, most: int) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not (re.fullmatch(r"[0-9]{1,9}", text) and 1 <= int(text) <= most):
        raise LabError(f"{variable} is {text[:40]!r}. Set it to a whole number from 1 to {most}.")
    return int(text)


def _hosts() -> tuple[str, ...]:
    hosts = tuple(dict.fromkeys(_words("LAB_CLOUD_HOSTS")))
    if len(hosts) > MAX_HOSTS:
        raise LabError(f"LAB_CLOUD_HOSTS has {len(hosts)} names. Keep it to {MAX_HOSTS}.")
    for host in hosts:
        if not _HOST.fullmatch(host):
            raise LabError(f"LAB_CLOUD_HOSTS holds {host[:40]!r}. List whole host names, with no address or wildcard.")
    return hosts
