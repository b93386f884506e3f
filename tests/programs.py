"""A live site's own processes. They are found in its process tree, so no other lab's can be signalled."""

import fcntl
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.live import wait_for


def descendants(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                yield child
                yield from descendants(child)


def is_program(pid, word):
    """Whether it has `word` in its command, and is not merely what confines such a program."""
    with suppress(FileNotFoundError, ProcessLookupError):
        command = Path(f"/proc/{pid}/cmdline").read_text()
        return word in command and "site.jail" not in command and "site.precedence" not in command


def program(site, word):
    """The pid of the site's own program with `word` in its command."""
    return wait_for(lambda: next((pid for pid in descendants(site.process.pid) if is_program(pid, word)), None), word)


@contextmanager
def restart_held(site, name):
    """Meanwhile, the script by which supervisor starts this program waits."""
    script = site.data_dir / f"site/{name}.sh"
    script.write_text(f"flock {script.name} true\n{script.read_text()}")
    with script.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield
