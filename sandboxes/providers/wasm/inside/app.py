"""The component's program. All that it does on import is done once, when the component is built."""

import contextlib
import gc
import importlib
import io
import os
import sys
from pathlib import Path
from typing import Any

import wit_world

from sandboxes.guest.step import run_source
from sandboxes.providers import embedded_script
from sandboxes.providers.wasm.inside import event_loop, gaps, library

# These are loaded already in each new instance, so that a step need not wait for them.
_PRELOADED = """
    abc argparse array ast base64 binascii bisect calendar cmath collections collections.abc configparser copy csv
    dataclasses datetime decimal difflib email.parser encodings.ascii encodings.cp1252 encodings.idna
    encodings.latin_1 encodings.unicode_escape encodings.utf_16 enum errno fnmatch fractions functools getpass glob
    gzip hashlib heapq hmac html http.client inspect ipaddress itertools json linecache logging math operator pathlib
    pickle platform pprint queue random re secrets select shlex shutil signal socket stat statistics string struct
    subprocess tarfile tempfile textwrap threading time timeit tomllib traceback typing unicodedata urllib.parse
    urllib.request uuid warnings zipfile zlib _strptime
"""
for _name in _PRELOADED.split():
    importlib.import_module(_name)
os._exit = wit_world.exit_now
event_loop.install()
library.Library(Path(library.FOLDER), Path(__file__).with_name("extras")).install()
sys.path.clear()  # None of those folders is there at run time.
gc.collect()
gc.freeze()  # A collection would otherwise copy every page of the instance's memory.


class WitWorld(wit_world.WitWorld):  # type: ignore[misc]
    def run_source(self, folder: str, source: str) -> int:
        _begin(folder)
        return run_source(source)

    def run_script(self, folder: str, path: str) -> int:
        _begin(folder)
        del sys.modules[__name__]  # The script may have an app.py of its own.
        return embedded_script.run(path, gaps.explain)


def _begin(folder: str) -> None:
    stdout, stderr = _unbuffered(1), _unbuffered(2)
    vars(sys).update(stdout=stdout, __stdout__=stdout, stderr=stderr, __stderr__=stderr)
    with contextlib.suppress(OSError):  # A posture may share no folder at all.
        os.chdir(folder)


class _Flushing(io.BufferedWriter):
    """WASI takes a few kilobytes at a time, and text written straight to the file would lose the rest."""

    def write(self, data: Any) -> int:
        written = super().write(data)
        self.flush()
        return written


def _unbuffered(descriptor: int) -> io.TextIOWrapper:
    file = _Flushing(io.FileIO(descriptor, "w", closefd=False))
    return io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True)
