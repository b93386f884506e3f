"""Packs a folder into lines, and unpacks them. It is sent to a sandbox as text, and runs there as the task's user.

Each line is one entry: its mode in octal, and then its path and its content in hex, each after an `x`.
"""

import os
import stat
import sys

# Each name is opened alone, from its folder's descriptor, so a link that appears meanwhile is only an error.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def pack(root: str, only: tuple[str, ...] | None, most_bytes: int, most_entries: int, most_depth: int) -> None:
    """`only` picks among the top folder's names. A link or a pipe is listed, and never opened."""
    lines: list[str] = []
    room_bytes = most_bytes

    def add(mode: int, path: str, content: bytes = b"") -> None:
        nonlocal room_bytes
        room_bytes -= len(os.fsencode(path)) + len(content)
        if room_bytes < 0:
            sys.exit(f"the workspace holds more than the limit of {most_bytes // 1024} KB")
        if len(lines) == most_entries:
            sys.exit(f"the workspace holds more than the limit of {most_entries} files and folders")
        if path.count("/") == most_depth:
            sys.exit(f"the workspace is nested deeper than the limit of {most_depth} levels")
        lines.append(f"{mode:o} x{os.fsencode(path).hex()} x{content.hex()}\n")

    def walk(folder: int, prefix: str, names: tuple[str, ...] | None = None) -> None:
        # WebAssembly can list only by path. Each name is still opened from the descriptor.
        listed = f"{root}/{prefix}" if sys.platform == "wasi" else folder
        for name in sorted(os.listdir(listed) if names is None else names):
            mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
            if stat.S_ISDIR(mode):
                add(mode, prefix + name)
                inner = os.open(name, _READ | os.O_DIRECTORY, dir_fd=folder)
                walk(inner, f"{prefix}{name}/")
                os.close(inner)
            else:
                add(mode, prefix + name, _read(folder, name, room_bytes) if stat.S_ISREG(mode) else b"")

    try:
        walk(os.open(root, os.O_RDONLY | os.O_DIRECTORY), "", only)
    except OSError as error:
        sys.exit(f"{error.filename!r} is missing or unreadable, or changed during the copy ({error.strerror})")
    sys.stdout.write("".join(lines))


def _read(folder: int, name: str, most_bytes: int) -> bytes:
    descriptor = os.open(name, _READ, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        raise OSError(0, "It is no longer a file", name)
    with open(descriptor, "rb") as file:
        return file.read(most_bytes + 1)


def unpack(root: str, lines: str) -> None:
    """Into a folder that no task has touched yet. It makes no links, so there are none to follow."""
    modes = {}
    for line in lines.splitlines():
        octal, name, content = line.split(" x")
        mode, path = int(octal, 8), f"{root}/{os.fsdecode(bytes.fromhex(name))}"
        if stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
        elif stat.S_ISREG(mode):
            with open(path, "wb") as file:
                file.write(bytes.fromhex(content))
        else:
            continue
        modes[path] = mode & 0o777
    for path, mode in reversed(modes.items()):  # Last, since a folder may be closed to writing.
        if mode:  # WebAssembly has no modes.
            os.chmod(path, mode)
