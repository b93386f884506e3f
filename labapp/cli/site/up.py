"""Sets up what is missing, starts the site, and stops it again."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import partial

from labapp.cli import needs
from labapp.cli.console import CommandError, inert, progress
from labapp.cli.folders import open_data_dir
from labapp.cli.model import prepare_model
from labapp.cli.site import checks
from labapp.cli.site.address import Address, check_is_free, choose_address
from labapp.cli.site.banner import print_banner
from labapp.cli.site.folder import SiteFolder
from labapp.cli.site.programs import Programs, web_cgroup
from labapp.cli.site.readiness import read_log, until_ready
from labapp.cli.site.supervisor import Supervisor, supervised
from labapp.cli.stopping import both, stop_event, unless_stopped
from labapp.config import stores
from labapp.config.logs import readable
from labapp.runner.providers import RunnerProviders, offered_names
from sandboxes.machine.layout import is_root
from sandboxes.monitor import kernel_tracer
from sandboxes.policy.invocation import sudo_lab_command
from sandboxes.runtime import Runtime, reap

START_TIMEOUT_S = 120 + round(kernel_tracer.START_DEADLINE_S)  # A tracer that hangs must cost only its own signal.
SHOWN_LOG_LINES = 15


def serve(host: str, port: int, workers: int) -> None:
    if not is_root():
        as_root = f"{sudo_lab_command()} up"
        progress(f"Comparing sandboxes needs root: {as_root}. Without it, the site starts with wasm alone.")
    address, offered = choose_address(host, port), offered_names()
    checks.check_all(partial(checks.check_web_settings, address.host), checks.check_runner_settings)
    folder = SiteFolder(open_data_dir())
    stores.database_settings(folder.data_dir)
    with folder.claimed(address.url) as claim:
        check_is_free(address)
        if stores.uses_postgres():
            checks.reach_postgres()
        needs.provide_for_site()
        secrets = folder.secrets()
        site = Site(folder, address, Programs(folder, address, secrets.secret_key, workers), claim, offered)
        try:
            asyncio.run(site.serve(secrets.demo_passwords))
        finally:
            reap(folder.data_dir)
            if cgroup := web_cgroup(folder):  # Its keeper may have been killed.
                cgroup.remove()
    progress("Stopped.")


class Site:
    def __init__(
        self, folder: SiteFolder, address: Address, programs: Programs, claim: int, offered: list[str]
    ) -> None:
        self._folder = folder
        self._address = address
        self._programs = programs
        self._claim = claim
        self._offered = offered

    async def serve(self, passwords: Mapping[str, str]) -> None:
        stop = stop_event()
        async with AsyncExitStack() as running:
            if supervisor := await unless_stopped(self._start(running, passwords), stop):
                await unless_stopped(self._report_exits(supervisor), stop)
            progress("\nStopping")

    async def _start(self, running: AsyncExitStack, passwords: Mapping[str, str]) -> Supervisor:
        # This runtime lasts until the runner has its own, so that the engine starts only once.
        async with Runtime(self._folder.data_dir, progress) as runtime:
            providers = RunnerProviders(runtime, self._offered)
            unchanged, _ = await both(self._set_up_database(passwords), providers.prepare_light())
            await prepare_model(runtime)
            statuses = await providers.statuses()
            progress("Starting Redis, the web server and the runner")
            servers = supervised(self._folder, self._programs.servers, self._programs.environment, self._claim)
            supervisor = await running.enter_async_context(servers)
            await self._until_ready(supervisor)
        print_banner(self._address, self._folder, passwords, unchanged, statuses)
        return supervisor

    async def _set_up_database(self, passwords: Mapping[str, str]) -> dict[str, bool]:
        progress("Preparing the database")
        with self._folder.log("database").open("w") as log:
            process = await asyncio.create_subprocess_exec(
                *self._programs.database_set_up,
                env=self._programs.environment,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        try:
            output, _ = await process.communicate(json.dumps(passwords).encode())
        finally:
            if process.returncode is None:
                process.kill()  # Each migration is a transaction.
                await process.wait()
        if process.returncode:
            raise self._failure("database", "The database could not be prepared")
        return dict(json.loads(output))

    async def _until_ready(self, supervisor: Supervisor) -> None:
        ready = asyncio.create_task(until_ready(self._address, self._folder.log("runner")))
        exited = asyncio.create_task(supervisor.next_exit())
        try:
            done, _ = await asyncio.wait([ready, exited], timeout=START_TIMEOUT_S, return_when=asyncio.FIRST_COMPLETED)
        finally:
            ready.cancel()
            exited.cancel()
            await asyncio.wait([ready, exited])
        if exited in done:
            name = exited.result().program
            raise self._failure(name, f"The {name} process ended as it started")
        if not done:
            raise CommandError(
                f"The site did not start in {START_TIMEOUT_S} s. See the logs in {self._folder.logs_dir}"
            )
        ready.result()

    async def _report_exits(self, supervisor: Supervisor) -> None:
        while (ended := await supervisor.next_exit()).program != "supervisor":
            name, how = ended
            progress(f"The {name} process ended ({how}), and is being started again. See {self._folder.log(name)}")
        raise self._failure(ended.program, "The supervisor ended")

    def _failure(self, program: str, what: str) -> CommandError:
        log = self._folder.log(program)
        last_lines = "\n".join(readable(read_log(log)).splitlines()[-SHOWN_LOG_LINES:])
        return CommandError(f"{what}. The end of {log}:\n{inert(last_lines)}")
