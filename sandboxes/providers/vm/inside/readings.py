"""What the machine's own kernel has counted for the task."""

import os
import stat

from sandboxes.providers.vm.inside.confinement import CGROUP, FILES

MAX_FILE_BYTES = 64 * 1024


def line(names: list[str]) -> bytes:
    """Nine numbers, and then each named file in hex, after an `x`."""
    memory, disk = _words("memory.stat"), os.statvfs(FILES)
    cached_bytes = _after(memory, b"file") - _after(memory, b"shmem")
    numbers = (
        max(int(_words("memory.current")[0]) - cached_bytes, 0),
        max(cached_bytes, 0),
        int(_words("memory.peak")[0]),
        len(_words("cgroup.procs")),
        int(_words("pids.peak")[0]),
        _after(_words("pids.events"), b"max"),
        _after(_words("memory.events"), b"oom_kill"),
        (disk.f_blocks - disk.f_bfree) * disk.f_frsize,
        disk.f_bfree,
    )
    return " ".join([*map(str, numbers), *(f"x{_content(name).hex()}" for name in names)]).encode() + b"\n"


def _words(name: str) -> list[bytes]:
    with open(f"{CGROUP}/{name}", "rb", buffering=0) as file:
        return file.read().split()


def _after(words: list[bytes], key: bytes) -> int:
    return int(words[words.index(key) + 1])


def _content(name: str) -> bytes:
    """The task may have left a link or a pipe there."""
    try:
        descriptor = os.open(f"{FILES}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    content = os.read(descriptor, MAX_FILE_BYTES) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
    os.close(descriptor)
    return content
