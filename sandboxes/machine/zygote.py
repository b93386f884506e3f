"""The spawner's process. It has one thread and none of the runner's state, so its forks can safely change namespaces.

Its arguments are entries, as `module:function`, which it imports once. Each request forks one. It is called with
the request's settings as keywords, and has the runner at the other end of its standard input and output.
"""

import gc
import json
import os
import resource
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import NoReturn

from sandboxes.machine import kernel


def main() -> None:
    entries = {name: resolve_name(name) for name in sys.argv[1:]}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Orphans come here and are reaped at once, whether or not the machine's init reaps.
    kernel.prctl(kernel.SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()  # Keeps the collector from copying every page in each fork.
    requests = socket.socket(fileno=os.dup(0))
    requests.send(b"ready")
    while (request := socket.recv_fds(requests, 1024, 3))[0]:
        name, descriptors = request[:2]
        if os.fork() == 0:
            requests.close()
            _run(entries[name.decode()], *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _run(entry: Callable[..., None], settings: int, channel: int, errors: int) -> NoReturn:
    exit_code = 1
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, descriptor in enumerate((channel, channel, errors)):
            os.dup2(descriptor, number)
        os.close(channel)
        os.close(errors)
        with open(settings) as file:
            keywords = json.load(file)
        entry(**keywords)
        exit_code = 0
    except SystemExit as request:
        exit_code = request.code if isinstance(request.code, int) else 1
    except BaseException as error:
        sys.stderr.write("".join(traceback.format_exception_only(error)))
    finally:
        os._exit(exit_code)


if __name__ == "__main__":
    with suppress(ConnectionError):  # The runner was stopped before it heard that this was ready.
        main()
