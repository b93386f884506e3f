"""Waits until the site can take a launch."""

import asyncio
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from labapp.cli.site.address import Address

RUNNER_IS_READY = "The runner is ready"
POLL_S = 0.1


async def until_ready(address: Address, runner_log: Path) -> None:
    while RUNNER_IS_READY not in read_log(runner_log):
        await asyncio.sleep(POLL_S)
    await until_serving(address)


async def until_serving(address: Address) -> None:
    while not await asyncio.to_thread(_answers, address):
        await asyncio.sleep(POLL_S)


def read_log(log: Path) -> str:
    return log.read_text(errors="replace") if log.exists() else ""


def _answers(address: Address) -> bool:
    with closing(HTTPConnection(address.local_host, address.port, timeout=5)) as connection:
        try:
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
