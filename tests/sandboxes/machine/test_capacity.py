import os

import pytest

from sandboxes.machine import capacity, cgroups
from sandboxes.policy.posture import InputError

GB = 2**30


@pytest.fixture
def limit(tmp_path, monkeypatch):
    """A machine with 16 CPUs and 64 GB, whose cgroup root has the given files."""
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(16)))
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 64 * GB // 4096, "SC_PAGE_SIZE": 4096}.get)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    ("files", "slots"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000", "memory.max": "max"}, 16),
        ({"cpu.max": "350000 100000"}, 3),
        ({"cpu.max": "50000 100000"}, 1),
        ({"memory.max": 16 * GB}, 6),
        ({"memory.max": GB}, 1),
        ({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 2**63}, 16),
        ({"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 50000}, 4),
        ({"memory/memory.limit_in_bytes": 8 * GB}, 3),
    ],
)
def test_slots_follow_the_cpus_and_memory_of_the_machine_or_its_container(limit, files, slots):
    limit(files)
    assert capacity.slots() == slots


def test_the_setting_overrides_them(limit, monkeypatch):
    monkeypatch.setenv("LAB_SLOTS", " 40 ")
    assert capacity.slots() == 40


@pytest.mark.parametrize("text", ["0", "257", "-1", "two", "1.5", "²"])
def test_a_bad_setting_is_named(monkeypatch, text):
    monkeypatch.setenv("LAB_SLOTS", text)
    with pytest.raises(InputError, match=r"LAB_SLOTS.* from 1 to 256"):
        capacity.slots()
