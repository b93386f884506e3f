"""What a provider declares of itself. The rest of the lab reads these, and never a provider's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sandboxes.events import Signal
from sandboxes.policy import ceilings
from sandboxes.report import StartKind


@dataclass(frozen=True)
class Traits:
    name: str
    title: str
    summary: str
    boundary: str
    controls: frozenset[str]  # The posture keys that it enforces.
    unseen_signals: Mapping[Signal, str] = field(default_factory=dict)  # With the reason for each.
    meets_custom_code_floor: bool = False
    takes_custom_code: bool = True
    is_heavy: bool = False  # Its first `prepare` is slow, so a site does not wait for it.
    has_stage: bool = True  # Without one, it gets the stage's files and canaries, and no cgroup or gateway.
    start_kinds: tuple[StartKind, ...] = ("cold",)
    caveat: str = ""  # What the project has not verified about it.
    shares_kernel: bool = True  # The task's calls are the host kernel's, so eBPF can read them.
    maps_uids: bool = True
    has_link: bool = True
    runs_programs: bool = True
    pids_ceiling: int = ceilings.PIDS
    memory_ceiling_mb: int = ceilings.MEMORY_MB
    # `prepare` may find these out.
    mode: str = ""
    is_stand_in: bool = False
    slowdown: int = 1  # How many times longer its processor takes. Time limits allow for it.
