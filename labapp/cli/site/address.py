"""Where the site listens."""

import errno
import socket
from dataclasses import dataclass

from labapp.cli.console import CommandError
from sandboxes.policy.invocation import lab_command
from sandboxes.policy.posture import InputError

FIRST_UNPRIVILEGED_PORT = 1024
LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @property
    def is_wildcard(self) -> bool:
        return self.host in LOOPBACK_FOR_WILDCARD

    @property
    def local_host(self) -> str:
        """The host by which this machine reaches the site."""
        return LOOPBACK_FOR_WILDCARD.get(self.host, self.host)

    @property
    def url(self) -> str:
        host = f"[{self.local_host}]" if ":" in self.host else self.local_host
        return f"http://{host}:{self.port}/"


def choose_address(host: str, port: int) -> Address:
    host = host.strip().removeprefix("[").removesuffix("]").lower()
    if not host:
        raise InputError({"host": "is empty; 127.0.0.1 serves this machine alone, and 0.0.0.0 every network"})
    if port < FIRST_UNPRIVILEGED_PORT:
        reason = f"the site never runs as root, so use {FIRST_UNPRIVILEGED_PORT} or above, behind a proxy if need be"
        raise InputError({"port": reason})
    return Address(host, port)


def check_is_free(address: Address, command: str = "up") -> None:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        socket.create_server((address.host, address.port), family=family).close()
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded.
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            other = address.port + 1 if address.port < 65535 else address.port - 1
            again = f"choose another: {lab_command()} {command} --port {other}"
            raise CommandError(f"Port {address.port} is in use. Stop what uses it, or {again}") from None
        reason = f"{address.host[:80]!r} is not an address of this machine; try 127.0.0.1, or 0.0.0.0 for every network"
        raise InputError({"host": reason}) from None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
