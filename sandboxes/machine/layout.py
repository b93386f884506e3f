"""Where one lab keeps things on the machine. Two data folders share none of these."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

RUN_DIR = Path("/run/sandbox-lab")


def is_root() -> bool:
    return os.geteuid() == 0


@dataclass(frozen=True)
class Layout:
    data_dir: Path

    @property
    def lab_id(self) -> str:
        return hashlib.sha256(bytes(self.data_dir.resolve())).hexdigest()[:10]

    @property
    def machine_dir(self) -> Path:
        return self.data_dir.resolve() / "machine"

    @property
    def cache_dir(self) -> Path:
        return self.machine_dir / "cache"

    @property
    def runtime_dir(self) -> Path:
        """As root, a tmpfs with a short path: a socket's must fit in 108 bytes."""
        return RUN_DIR / self.lab_id if is_root() else self.machine_dir / "run"

    @property
    def stages_dir(self) -> Path:
        return self.runtime_dir / "stages"

    @property
    def engine_dir(self) -> Path:
        return self.runtime_dir / "engine"

    @property
    def trace_dir(self) -> Path:
        return self.runtime_dir / "traces"

    @property
    def slots_dir(self) -> Path:
        """Shared by every lab that root runs, since they all draw on the same uids."""
        return RUN_DIR / "slots" if is_root() else self.runtime_dir / "slots"

    @property
    def cgroup_name(self) -> str:
        return f"sandbox-lab-{self.lab_id}"

    @property
    def web_cgroup_name(self) -> str:
        """Beside the lab's own, whose low weight it would otherwise share."""
        return f"{self.cgroup_name}-web"
