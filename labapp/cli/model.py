"""Fetches the local model where its progress can be seen, before any run waits for it."""

from labapp.cli.console import CommandError
from sandboxes.errors import LabError
from sandboxes.model.local.server import LocalServer
from sandboxes.model.settings import read_model_settings
from sandboxes.runtime import Runtime


async def prepare_model(runtime: Runtime) -> None:
    if (settings := read_model_settings()) and not settings.url:
        try:
            await LocalServer(runtime, settings).prepare()
        except LabError as error:
            raise CommandError(f"The local model could not be set up. {error}") from None
