"""The isolate's program. All that it does on import is done once, before the snapshot."""

import encodings.idna  # noqa: F401  # The library is not compiled ahead, so what most steps need is loaded here.
import hashlib  # noqa: F401
import json
import os
import random
import sys
from typing import Any

from sandboxes.guest.step import run_source
from sandboxes.providers import embedded_script
from sandboxes.providers.v8.inside import network

# Pyodide keeps the names of what it lacks, and they fail in many ways. Programs look for them to learn what they have.
for _name in ("fork", "forkpty"):
    vars(os).pop(_name, None)


def run(kind: str, folder: str, text: str, environment: str, lookup: Any) -> int:
    from js import Deno

    os._exit = Deno.exit
    os.environ.clear()
    os.environ.update(json.loads(environment))
    os.chdir(folder)
    random.seed()
    network.install(lookup)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(write_through=True, errors="backslashreplace")  # type: ignore[union-attr]
    code = embedded_script.run(text, lambda error: None) if kind == "script" else run_source(text)
    sys.stdout.flush()
    return code
