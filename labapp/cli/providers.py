"""`./lab providers`, and the choice of providers that other commands share."""

import asyncio
from collections.abc import Collection, Iterable
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from labapp.cli import needs
from labapp.cli.console import CommandError, out, print_json, progress
from labapp.cli.folders import find_data_dir, open_data_dir
from labapp.cli.suite import passes_contract
from sandboxes.errors import LabError
from sandboxes.policy.posture import InputError
from sandboxes.providers.registry import PROVIDERS
from sandboxes.report import ProviderStatus
from sandboxes.runtime import Runtime


def list_providers(as_json: bool) -> None:
    data_dir = find_data_dir()
    needs.provide_for_sandboxes()
    statuses = asyncio.run(_statuses(data_dir))
    if as_json:
        print_json([status.model_dump(mode="json") for status in statuses])
    else:
        out.print(_table(statuses))


def check_provider(name: str) -> None:
    check_names([name])
    data_dir = open_data_dir()
    require_available(data_dir, [name])
    subject = name
    if PROVIDERS[name].traits.caveat and asyncio.run(_is_stand_in(data_dir, name)):
        subject = f"A stand-in for {name}, and not the real thing,"
    if not passes_contract(name):
        raise CommandError(f"{subject} did not pass the contract suite. What went wrong is above.")
    out.print(f"{subject} passed the contract suite.")


async def _is_stand_in(data_dir: Path, name: str) -> bool:
    """A bad key, or a KVM that does not work, is refused here, once, and not in every case."""
    async with Runtime(data_dir, progress) as runtime:
        try:
            await runtime.ready(name)
        except LabError as error:
            raise CommandError(str(error)) from None
        return runtime.providers[name].traits.is_stand_in


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in PROVIDERS:
            raise InputError({"provider": f"there is no provider {name!r}; choose from {', '.join(PROVIDERS)}"})


def require_available(data_dir: Path, names: Collection[str]) -> None:
    """Offers to install packages only if one of these providers cannot run as things are."""
    if _reasons_against(data_dir, names):
        needs.provide_for_sandboxes()
        if reasons := _reasons_against(data_dir, names):
            raise CommandError("\n".join(reasons))


def _reasons_against(data_dir: Path, names: Collection[str]) -> list[str]:
    statuses = asyncio.run(_statuses(data_dir))
    return [unavailable(status) for status in statuses if status.name in names and not status.available]


def unavailable(status: ProviderStatus) -> str:
    return f"The provider {status.name} is unavailable. {status.reason}"


async def _statuses(data_dir: Path) -> list[ProviderStatus]:
    async with Runtime(data_dir, progress) as runtime:
        return await runtime.statuses()


def _table(statuses: list[ProviderStatus]) -> Table:
    table = Table("Provider", "Available", "Boundary (declared)", "Version, or what it needs", box=box.SIMPLE_HEAD)
    for status in statuses:
        available = Text("yes", "green") if status.available else Text("no", "red")
        details = status.reason or ", ".join(filter(None, [status.version, status.mode]))
        table.add_row(status.name, available, status.boundary, Text(f"{details}\n{status.caveat}".strip()))
    return table
