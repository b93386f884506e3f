"""What each kind of sandbox is said to be, where no run can show it. All of this is declared, and shown as such."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


class Wall(IntEnum):
    """What hostile code would have to break, weakest first."""

    NOTHING = 0
    USER = 1
    PRIVILEGED_CONTAINER = 2
    CONTAINER = 3
    SOFTWARE = 4
    HYPERVISOR = 5


WALL_WORDS = {
    Wall.NOTHING: "Nothing stands between the task and the host",
    Wall.USER: "Only file permissions stand between the task and the host",
    Wall.PRIVILEGED_CONTAINER: "Its outer container is privileged, which is as good as root on the host",
    Wall.CONTAINER: "It has its own files and network, on the host's kernel",
    Wall.SOFTWARE: "A layer of software answers the task's calls in place of the host's kernel",
    Wall.HYPERVISOR: "It has a kernel of its own, behind a hypervisor",
}


@dataclass(frozen=True)
class Declared:
    title: str
    wall: Wall
    keeps_processes: bool = True
    has_network: bool = True
    is_hosted: bool = False
    vendor_snapshots: Literal["", "supported", "experimental"] = ""  # Of memory. The lab does not use them.
    doubt: str = ""  # Why its wall is less than it sounds, against hostile code.
    published_as: str = ""  # Its name among the published figures.


DECLARED = {
    "none": Declared("No sandbox", Wall.NOTHING),
    "process": Declared("Second user", Wall.USER),
    "docker": Declared("Docker", Wall.CONTAINER, published_as="Docker"),
    "dind": Declared("Docker in Docker", Wall.PRIVILEGED_CONTAINER),
    "podman": Declared("Podman", Wall.CONTAINER),
    "gvisor": Declared("gVisor", Wall.SOFTWARE, published_as="gVisor"),
    "v8": Declared(
        "V8 isolate",
        Wall.SOFTWARE,
        keeps_processes=False,
        doubt="Its Python can call any JavaScript, so all of V8 and Deno is open to attack.",
    ),
    "wasm": Declared("WebAssembly", Wall.SOFTWARE, keeps_processes=False, has_network=False, published_as="Wasmtime"),
    "microvm": Declared("MicroVM", Wall.HYPERVISOR),
    "vm": Declared("Full VM", Wall.HYPERVISOR),
    "firecracker": Declared("Firecracker", Wall.HYPERVISOR, published_as="Firecracker"),
    "e2b": Declared("E2B", Wall.HYPERVISOR, is_hosted=True, vendor_snapshots="supported", published_as="E2B"),
    "modal": Declared("Modal", Wall.SOFTWARE, is_hosted=True, vendor_snapshots="experimental", published_as="Modal"),
}


def provider_title(name: str) -> str:
    """What every page calls it. Files, commands and addresses use its name."""
    return DECLARED[name].title if name in DECLARED else name
