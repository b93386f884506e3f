"""Files that a command is given."""

from pathlib import Path

from sandboxes.policy.posture import InputError


def read_start(file: Path, limit_bytes: int, field: str) -> bytes:
    """Reads one byte past the limit at most, which is enough to refuse the file."""
    try:
        with file.open("rb") as stream:
            return stream.read(limit_bytes + 1)
    except OSError as error:
        raise InputError({field: f"cannot read {file}: {error.strerror}"}) from None
