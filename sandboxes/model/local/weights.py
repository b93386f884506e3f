"""Which of a model's files the lab needs, whether they are on the hub or in a folder."""

from collections.abc import Iterable
from fnmatch import fnmatch

from sandboxes.errors import LabError

# The first of these that a model has is taken. Four bits a weight is quickest on a processor.
_READY_MADE = ("*q4_k_m.gguf", "*q4_0.gguf", "*.gguf")


def choose_files(names: Iterable[str]) -> list[str]:
    """One GGUF file, or else the safetensors and then the files that describe them. Raises LabError."""
    files = sorted(name for name in names if "/" not in name)
    for pattern in _READY_MADE:
        if found := [name for name in files if fnmatch(name.lower(), pattern)]:
            return found[:1]
    if weights := [name for name in files if name.endswith(".safetensors")]:
        return weights + [name for name in files if name.endswith((".json", ".model"))]
    raise LabError("The model has no .gguf or .safetensors file.")
