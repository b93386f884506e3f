"""Reads and writes the BPF maps of a running bpftrace, which has no way to do so itself."""

import ctypes
import errno
import os
import re
from pathlib import Path

_NAME_IN_INFO = slice(24, 40)  # In the kernel's struct bpf_map_info.
_EXISTING_KEY_FAILS = 1  # BPF_NOEXIST


class KernelMaps:
    """Maps are named as in the program, without the "@". Keys and values are 64-bit."""

    def __init__(self, pid: int) -> None:
        self._libbpf = ctypes.CDLL("libbpf.so.1")
        self._cpus: int = _checked(self._libbpf.libbpf_num_possible_cpus())
        self._fds: dict[str, int] = {}
        descriptions = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
        for map_id in set(re.findall(r"^map_id:\s*(\d+)", descriptions, re.MULTILINE)):
            self._open(int(map_id))

    def _open(self, map_id: int) -> None:
        fd = _checked(self._libbpf.bpf_map_get_fd_by_id(map_id))
        info = ctypes.create_string_buffer(_NAME_IN_INFO.stop)
        _checked(self._libbpf.bpf_obj_get_info_by_fd(fd, info, ctypes.byref(ctypes.c_uint32(len(info)))))
        name = info.raw[_NAME_IN_INFO].rstrip(b"\0").decode()
        if name.startswith("AT_"):
            self._fds[name.removeprefix("AT_")] = fd
        else:
            os.close(fd)

    def add(self, name: str, key: int, value: int) -> None:
        _checked(self._libbpf.bpf_map_update_elem(self._fds[name], _u64(key), _u64(value), _EXISTING_KEY_FAILS))

    def total(self, name: str, key: int) -> int:
        """The sum over all processors, or 0 if the key is absent."""
        values = (ctypes.c_uint64 * self._cpus)()
        _checked(self._libbpf.bpf_map_lookup_elem(self._fds[name], _u64(key), values), allowed=errno.ENOENT)
        return sum(values)

    def discard(self, name: str, key: int) -> None:
        _checked(self._libbpf.bpf_map_delete_elem(self._fds[name], _u64(key)), allowed=errno.ENOENT)

    def close(self) -> None:
        while self._fds:
            os.close(self._fds.popitem()[1])


def _u64(value: int) -> object:
    return ctypes.byref(ctypes.c_uint64(value))


def _checked(result: int, allowed: int = 0) -> int:
    if result < 0 and -result != allowed:
        raise OSError(-result, os.strerror(-result))
    return result
