"""Fetches a model, or Ollama. It is a program of its own, so that it can be stopped and its libraries let go.

    python -m sandboxes.model.local.fetching weights NAME FOLDER
    python -m sandboxes.model.local.fetching server PACKAGE FOLDER

Each line of its output is progress. If it fails, the last line of its errors is the cause.
"""

import asyncio
import shutil
import sys
from pathlib import Path
from typing import Any

import rattler
from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm

from sandboxes.model.local.weights import choose_files

GB = 10**9


def fetch_weights(name: str, folder: Path) -> None:
    info = HfApi().model_info(name)
    files = choose_files(file.rfilename for file in info.siblings or ())
    size_bytes = sum(get_hf_file_metadata(hf_hub_url(name, file, revision=info.sha)).size or 0 for file in files)
    print(f"Fetching the model {name}: {size_bytes / GB:.1f} GB, once")
    for file in files:
        hf_hub_download(name, file, revision=info.sha, local_dir=folder, tqdm_class=_Tenths)


class _Tenths(tqdm):  # type: ignore[misc]
    """Tells of each tenth of a large file, in a line of its own. The runner's log has no use for a bar."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(disable=True)
        self._size_bytes, self._fetched_bytes = settings.get("total") or 0, settings.get("initial", 0)

    def update(self, n: float = 1) -> None:
        before, self._fetched_bytes = self._fetched_bytes, self._fetched_bytes + n
        if (
            self._size_bytes > GB / 10
            and 10 * before // self._size_bytes < 10 * self._fetched_bytes // self._size_bytes
        ):
            print(f"Fetched {self._fetched_bytes / GB:.1f} of {self._size_bytes / GB:.1f} GB")


async def fetch_server(package: str, folder: Path) -> None:
    """Debian and Ubuntu have no Ollama, so this is conda-forge's build. None of its packages' scripts is run."""
    gateway = rattler.Gateway(cache_dir=(packages := folder / "packages"))
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [package], gateway=gateway, virtual_packages=machine)
    print(f"Fetching Ollama, to serve the model: {sum(record.size or 0 for record in records) // 10**6} MB, once")
    await rattler.install(records, folder, cache_dir=packages, show_progress=False)
    shutil.rmtree(packages)


if __name__ == "__main__":
    what, name, folder = sys.argv[1:]
    try:
        if what == "weights":
            fetch_weights(name, Path(folder))
        else:
            asyncio.run(fetch_server(name, Path(folder)))
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)
