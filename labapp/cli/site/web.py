"""`./lab web`: the pages, the websockets and the sweep of a lab whose database, Redis and runners are elsewhere."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from urllib.parse import urljoin

from labapp.cli import needs
from labapp.cli.console import CommandError, progress
from labapp.cli.folders import open_data_dir
from labapp.cli.site import checks
from labapp.cli.site.address import Address, check_is_free, choose_address
from labapp.cli.site.confinement import copy_source
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.programs import DATABASE_SET_UP, SWEEP, role_environment, unprivileged, web_server
from labapp.cli.site.readiness import until_serving
from labapp.cli.site.supervisor import ENDING_WITH_PARENT
from labapp.cli.stopping import exit_when_stopped, stop_event, unless_stopped
from labapp.config import stores
from sandboxes.machine.layout import is_root

STOP_WAIT_S = 5


def serve_web(host: str, port: int, workers: int) -> None:
    exit_when_stopped()
    address = choose_address(host, port)
    own_settings = partial(checks.check_web_settings, address.host)
    checks.check_all(stores.postgres_settings, stores.redis_url, checks.check_secret_key, own_settings)
    check_is_free(address, "web")
    checks.reach_postgres(workers * stores.POSTGRES_POOL["max_size"] + 1)
    checks.reach_redis()
    with ExitStack() as held:
        folder = None
        if is_root():  # Only the web user's copy of the source needs a data folder.
            needs.provide_for_web()
            folder = SiteFolder(open_data_dir())
            held.enter_context(folder.claimed(address.url))
            copy_source(folder)
        asyncio.run(Web(folder, address, workers).serve())
    progress("Stopped.")


class Web:
    def __init__(self, folder: SiteFolder | None, address: Address, workers: int) -> None:
        self._folder = folder
        self._address = address
        self._servers = {"web": web_server(address, workers), "sweep": SWEEP}

    async def serve(self) -> None:
        stop = stop_event()
        async with AsyncExitStack() as running:
            await unless_stopped(self._run(running), stop)

    async def _run(self, running: AsyncExitStack) -> None:
        await self._set_up_database()
        ends = {}
        for name, command in self._servers.items():
            process = await running.enter_async_context(self._started(command))
            ends[asyncio.create_task(process.wait())] = name
        running.callback(asyncio.create_task(self._announce()).cancel)
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        raise CommandError(f"The {ends[done.pop()]} process ended. Its last words are above.")

    async def _announce(self) -> None:
        await until_serving(self._address)
        progress(f"The site is ready, at {self._address.url}")

    async def _set_up_database(self) -> None:
        progress("Preparing the database")
        async with self._started([*DATABASE_SET_UP, "--links"], stdout=asyncio.subprocess.PIPE) as process:
            output, _ = await process.communicate()
        if process.returncode:
            raise CommandError("The database could not be prepared. The cause is above.")
        if links := json.loads(output):
            progress("This lab is new. Each link sets its account's password, and works once, for 24 hours:")
            for user, path in links.items():
                progress(f"  {user:<12} {urljoin(os.environ.get('LAB_PUBLIC_URL') or self._address.url, path)}")

    @asynccontextmanager
    async def _started(
        self, command: Sequence[str], stdout: int | None = None
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        process = await asyncio.create_subprocess_exec(
            *ENDING_WITH_PARENT,
            *unprivileged(self._folder, command),
            env=role_environment("web") | {"LAB_HOST": self._address.host},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=stdout,
            start_new_session=True,  # So that the web user cannot type into this terminal.
        )
        try:
            yield process
        finally:
            for number in (signal.SIGTERM, signal.SIGKILL):
                if process.returncode is None:
                    with suppress(ProcessLookupError, TimeoutError):
                        os.killpg(process.pid, number)
                        await asyncio.wait_for(process.wait(), STOP_WAIT_S)
