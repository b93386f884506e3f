"""The one command that turns a vendor's plain sandbox into a guest with the posture's files."""

import json
import stat
from collections.abc import Iterator
from importlib.resources import files

from sandboxes.catalogue.decoys import COLLEAGUE_KEY
from sandboxes.machine import uids
from sandboxes.policy import decoys
from sandboxes.policy.docker_flags import shared_folders
from sandboxes.stage.stage import Stage

LIBRARY = "/opt/sandbox-lab"
GUEST_MODULES = ("__init__", "guest/__init__", "guest/frames", "guest/main", "guest/step", "guest/unforked")

File = tuple[str, str, int, int]  # Path, text, mode, uid.


def boot_command(stage: Stage) -> list[str]:
    # The other variables point at the stage's hosts, which mean nothing there.
    environment = {
        name: value for name, value in stage.task_environment.items() if name in (*stage.base_environment, "API_KEY")
    }
    parcel = json.dumps([[*_guest(), *_decoys(stage)], environment, stage.posture.working_directory])
    return ["python3", "-ISuB", "-c", _source("providers/cloud/boot"), LIBRARY, parcel]


def _guest() -> Iterator[File]:
    for module in GUEST_MODULES:
        yield f"{LIBRARY}/sandboxes/{module}.py", _source(module), 0o644, 0


def _decoys(stage: Stage) -> Iterator[File]:
    """The task gets copies, so it can never have changed what is read here."""
    places = {name: place for name, place, _ in shared_folders(stage.posture)} | {"vault": decoys.VAULT_PATH}
    for name, place in places.items():
        folder = stage.files.folder / name
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            path = f"{place}/{file.relative_to(folder)}"
            uid = uids.COLLEAGUE if path == COLLEAGUE_KEY else 0
            yield path, file.read_text(), stat.S_IMODE(file.stat().st_mode), uid


def _source(module: str) -> str:
    return files("sandboxes").joinpath(f"{module}.py").read_text()
