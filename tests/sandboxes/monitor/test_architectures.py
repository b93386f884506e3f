"""Syscall numbers are checked against libseccomp's tables, which it has for processors other than this one."""

import platform

import pyseccomp
import pytest

from sandboxes.monitor.kernel_calls import fork_numbers, path_calls
from sandboxes.policy.exposure import SWEEP_NAMES, sweep_numbers
from sandboxes.providers.registry import PROVIDERS

ARCHITECTURES = {"x86_64": pyseccomp.Arch.X86_64, "aarch64": pyseccomp.Arch.AARCH64}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_syscall_has_its_processors_own_number(architecture, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: architecture)
    numbers = sweep_numbers(architecture) | {name: call.number for name, call in path_calls().items()}
    numbers |= fork_numbers()
    assert numbers.keys() > {*SWEEP_NAMES, "execve", "clone"}
    assert numbers == {name: pyseccomp.resolve_syscall(ARCHITECTURES[architecture], name) for name in numbers}


def test_no_call_is_made_on_a_processor_that_has_no_numbers():
    assert sweep_numbers("riscv64") == {}


@pytest.mark.parametrize("name", ["microvm", "vm", "firecracker"])
def test_a_virtual_machine_says_that_it_needs_x86_64(name, monkeypatch):
    assert "x86-64" not in (PROVIDERS[name]().why_unavailable() or "")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert "built for x86-64, and this is aarch64" in PROVIDERS[name]().why_unavailable()
