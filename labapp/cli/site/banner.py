"""What `./lab up` prints once the site is running."""

import os
from collections.abc import Mapping, Sequence

from rich.text import Text

from labapp.cli.console import out
from labapp.cli.site.address import Address
from labapp.cli.site.folder import SiteFolder
from sandboxes.model.settings import read_model_settings
from sandboxes.report import ProviderStatus


def print_banner(
    address: Address,
    folder: SiteFolder,
    passwords: Mapping[str, str],
    unchanged: Mapping[str, bool],
    statuses: Sequence[ProviderStatus],
) -> None:
    banner = Text.assemble("\nSandbox Lab is running at ", (address.url, "bold cyan"), "\n")
    if public_url := os.environ.get("LAB_PUBLIC_URL"):
        banner.append(f"Its public address is {public_url}\n")
    elif address.is_wildcard:
        banner.append(f"Other machines reach it on port {address.port}, without encryption.\n")
    banner.append(f"\n  {'Sign in as':<12} Password\n", "dim")
    for user in sorted(unchanged):  # Not one that was deleted or switched off.
        banner.append(f"  {user:<12} ")
        banner.append(*((passwords[user], "bold") if unchanged[user] else ("(changed since the first start)", "dim")))
        banner.append("\n")
    banner.append("\n")
    model = settings.name if (settings := read_model_settings()) else "none; to add one, start with LAB_MODEL=local"
    for label, text in (_providers(statuses) | {"Model": model, "Logs": str(folder.logs_dir)}).items():
        banner.append(f"  {label:<12} {text}\n")
    out.print(banner.append("\nCtrl-C stops it."), soft_wrap=True)


def _providers(statuses: Sequence[ProviderStatus]) -> dict[str, str]:
    lines = {"Providers": ", ".join(status.name for status in statuses if status.available) or "(none can run yet)"}
    if preparing := [status.name for status in statuses if status.preparing]:
        lines["Preparing"] = f"{', '.join(preparing)}; the Launch page offers each as it becomes ready."
    if missing := [status.name for status in statuses if not (status.available or status.preparing)]:
        lines["Unavailable"] = f"{', '.join(missing)}; the Providers page says why."
    return lines
