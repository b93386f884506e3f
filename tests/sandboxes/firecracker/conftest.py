import json
import os
import sys
from pathlib import Path

import pytest

from sandboxes.providers.vm import firecracker
from sandboxes.providers.vm.kit import ensure_kit
from tests.sandboxes.firecracker import specification

PROGRAM = f"""#!{sys.executable} -B
import sys
sys.path.insert(0, {str(Path(__file__).resolve().parents[3])!r})
from tests.sandboxes.firecracker.stand_in import main
main()
"""


class StandIn:
    def __init__(self, folder, kit):
        self.folder, self.kit, self.log = folder, kit, folder / "requests.jsonl"
        self.provider = firecracker.Firecracker()
        for name in ("firecracker", "jailer"):
            (folder / name).write_text(PROGRAM)
            (folder / name).chmod(0o755)

    def fail(self, faults):
        """By path, or `jailer`: `die`, `die after`, `hang`, `ignore`, or a message to refuse with."""
        (self.folder / "orders.json").write_text(json.dumps({"kit_root": str(self.kit.root), "faults": faults}))

    @property
    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture(scope="package")
async def _installed(runtime, tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("the jailer needs root")
    return StandIn(tmp_path_factory.mktemp("firecracker"), await ensure_kit(await runtime.ready("none")))


@pytest.fixture
def stand_in(_installed, runtime, monkeypatch):
    """Every request of the test is then checked against the specification, where that is present."""
    for name in ("firecracker", "jailer"):
        monkeypatch.setenv(f"LAB_{name.upper()}", str(_installed.folder / name))
    monkeypatch.setattr(firecracker, "KVM_DEVICE", os.devnull)
    monkeypatch.setitem(runtime.providers, "firecracker", _installed.provider)
    _installed.fail({})
    _installed.log.write_text("")
    yield _installed
    # What the runtime remembers of it.
    runtime._prepared.discard("firecracker")
    runtime._failures.pop("firecracker", None)
    runtime._versions.pop("firecracker", None)
    if specification.FILE.exists():
        assert not [fault for request in _installed.requests for fault in specification.faults_in(*request)]
