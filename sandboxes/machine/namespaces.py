"""Network namespaces that last only as long as a descriptor, so that a dead runner leaves none behind."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from sandboxes.machine import kernel
from sandboxes.machine.commands import run_command


def leave_network() -> None:
    """Puts the calling thread in a new network namespace, with no IPv6."""
    kernel.unshare(kernel.NEW_NET)
    switch = Path("/proc/sys/net/ipv6/conf/default/disable_ipv6")  # The new namespace's own.
    if switch.exists():
        switch.write_text("1")


@contextmanager
def new_network() -> Iterator[str]:
    """Yields a path by which root's other processes can enter it."""
    with ThreadPoolExecutor(1) as throwaway:
        descriptor = throwaway.submit(_open_new_network).result()
    try:
        yield f"/proc/{os.getpid()}/fd/{descriptor}"
    finally:
        os.close(descriptor)


def enter_network(path: str) -> None:
    with open(path) as namespace:
        kernel.setns(namespace.fileno(), kernel.NEW_NET)


async def configure_network(path: str, *ip_commands: str) -> None:
    await run_command("nsenter", f"--net={path}", "ip", "-batch", "-", given="\n".join(ip_commands) + "\n")


async def load_firewall(path: str, rules: str) -> None:
    await run_command("nsenter", f"--net={path}", "nft", "--file", "-", given=rules)


def _open_new_network() -> int:
    leave_network()
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)
