"""A slot gives a stage a block of uids and a subnet that no other stage on the machine has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network

from sandboxes.errors import LabError
from sandboxes.machine import uids
from sandboxes.machine.layout import Layout
from sandboxes.machine.locks import try_lock

MAX_SLOTS = 4096
FIRST_SUBNET = IPv4Address("198.18.0.0")  # Reserved for benchmarks, and never routed.


@dataclass(frozen=True)
class Slot:
    number: int

    @property
    def name(self) -> str:
        return f"stage-{self.number}"

    @property
    def first_uid(self) -> int:
        return uids.FIRST_STAGE_UID + self.number * uids.UIDS_PER_STAGE

    @property
    def subnet(self) -> IPv4Network:
        return IPv4Network((FIRST_SUBNET + self.number * 8, 29))


@contextmanager
def take_slot(layout: Layout) -> Iterator[Slot]:
    for slot in map(Slot, range(MAX_SLOTS)):
        if lock := try_lock(layout.slots_dir / slot.name):
            with lock:
                yield slot
            return
    raise LabError(f"All {MAX_SLOTS} stages that one machine can hold are in use.")
