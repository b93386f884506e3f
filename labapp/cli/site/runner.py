"""`./lab runner`: one runner of a lab whose database, Redis and web processes are elsewhere."""

import asyncio
import os
import sys
import time
from pathlib import Path
from typing import NoReturn

import django
from django.db import Error, connection

from labapp.cli import needs
from labapp.cli.console import CommandError, progress
from labapp.cli.folders import open_data_dir
from labapp.cli.model import prepare_model
from labapp.cli.site import checks
from labapp.cli.site.programs import RUNNER, role_environment
from labapp.cli.site.runner_name import check_is_unused, claim_name
from labapp.cli.stopping import exit_when_stopped
from labapp.config import stores
from labapp.config.schema import NEWER_SCHEMA, Schema, compare_schema
from sandboxes.machine.layout import is_root
from sandboxes.policy.invocation import lab_command, sudo_lab_command
from sandboxes.runtime import Runtime

SCHEMA_CHECK_EVERY_S = 1


def serve_runner() -> NoReturn:
    exit_when_stopped()
    checks.check_all(stores.postgres_settings, stores.redis_url, checks.check_runner_settings)
    if not is_root():
        progress(f"Comparing sandboxes needs root: {sudo_lab_command()} runner. Without it, it offers wasm alone.")
    data_dir = open_data_dir()
    name = claim_name(data_dir)
    os.environ.update(role_environment("runner"), LAB_DATA_DIR=str(data_dir), LAB_RUNNER_NAME=name)
    checks.reach_postgres()
    checks.reach_redis()
    needs.provide_for_sandboxes()
    asyncio.run(_prepare_model(data_dir))
    django.setup()
    try:
        _wait_for_schema()
        check_is_unused(name, data_dir)
    except Error as error:
        raise CommandError(f"The database at DATABASE_URL could not be read: {error}") from None
    connection.close()
    progress(f"Starting the runner {name}")
    os.execv(sys.executable, RUNNER)


async def _prepare_model(data_dir: Path) -> None:
    async with Runtime(data_dir, progress) as runtime:
        await prepare_model(runtime)


def _wait_for_schema() -> None:
    """Only `./lab web` migrates, so that an upgrade has one order."""
    if compare_schema() is Schema.OLDER:
        progress(f"Waiting for {lab_command()} web, of this version, to prepare the database")
    while (schema := compare_schema()) is Schema.OLDER:
        time.sleep(SCHEMA_CHECK_EVERY_S)
    if schema is Schema.NEWER:
        raise CommandError(NEWER_SCHEMA)
