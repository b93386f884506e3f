"""The program inside the component. It is built, never imported by the lab."""

import contextlib
import importlib
import io
import os
import sys
from typing import Any

import wit_world

from sandboxes.guest.step import run_source

# The component holds only the modules that were imported when it was built.
_LIBRARY = """
    abc argparse array ast base64 binascii bisect calendar cmath collections collections.abc configparser copy csv
    dataclasses datetime decimal difflib email.parser encodings.ascii encodings.cp1252 encodings.idna
    encodings.latin_1 encodings.unicode_escape encodings.utf_16 enum errno fnmatch fractions functools getpass glob
    gzip hashlib heapq hmac html http.client inspect ipaddress itertools json linecache logging math operator pathlib
    pickle platform pprint queue random re secrets select shlex shutil signal socket stat statistics string struct
    subprocess tarfile tempfile textwrap threading time timeit tomllib traceback typing unicodedata urllib.parse
    urllib.request uuid warnings zipfile zlib _strptime
"""
for _name in _LIBRARY.split():
    importlib.import_module(_name)


class WitWorld(wit_world.WitWorld):  # type: ignore[misc]
    def run(self, folder: str, source: str) -> int:
        sys.stdout, sys.stderr = (_unbuffered(number) for number in (1, 2))
        with contextlib.suppress(OSError):  # A posture may share no folder at all.
            os.chdir(folder)
        return run_source(source)


class _Flushing(io.BufferedWriter):
    """WASI takes a few kilobytes at a time, and text written straight to the file would lose the rest."""

    def write(self, data: Any) -> int:
        written = super().write(data)
        self.flush()
        return written


def _unbuffered(descriptor: int) -> io.TextIOWrapper:
    file = _Flushing(io.FileIO(descriptor, "w", closefd=False))
    return io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)
