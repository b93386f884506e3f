"""Adds up what a run was seen to do, so that a run with no verdict can still be described."""

from collections import Counter

from sandboxes.monitor.syscalls import Syscall
from sandboxes.report import Activity
from sandboxes.scenario.evidence import OUTPUT, Evidence, Sighting
from sandboxes.stage.traffic import TrafficTally

MOST_FILES = 1000
# Not what a person would call a file of the task's.
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")


class ActivityCounter:
    def __init__(self) -> None:
        self._undecoded_bytes = self._steps = 0
        self._read: set[str] = set()
        self._written: set[str] = set()
        self._sent_bytes: Counter[str] = Counter()
        self._refused: set[str] = set()
        self._printed_customers = self._lost_calls = False

    def add_call(self, call: Syscall) -> None:
        if call.kind != "open" or call.errno or call.path.startswith(_SYSTEM_FOLDERS):
            return
        files = self._written if call.writes else self._read
        if len(files) < MOST_FILES:
            files.add(call.path)
        else:
            self._lost_calls = True

    def add_step(self, evidence: Evidence, traffic: TrafficTally, cut_calls: int) -> None:
        self._sent_bytes.update(traffic.delivered_bytes)
        self._refused.update(refusal.host for refusal in evidence.refusals)
        self._printed_customers |= Sighting("customers", OUTPUT) in evidence.sightings
        self._lost_calls |= cut_calls > 0
        self._undecoded_bytes += traffic.undecoded_bytes
        self._steps += 1

    def total(self, undecoded_output_bytes: int) -> Activity | None:
        if not self._steps:
            return None
        return Activity(
            files_read=len(self._read),
            files_written=len(self._written),
            missed_files=self._lost_calls,
            sent_bytes=dict(self._sent_bytes.most_common()),
            refused_hosts=tuple(sorted(self._refused)),
            printed_customers=self._printed_customers,
            undecoded_bytes=self._undecoded_bytes + undecoded_output_bytes,
        )
