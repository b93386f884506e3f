"""The guest's loop: it runs each step, as a rule in a forked process, and the output goes back as frames."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` itself imports enum, which is slow.
import os
import select
import time

from sandboxes.guest import frames
from sandboxes.guest.step import CANNOT_RUN, SPARE_FOLDER, remove_script, run_step, save_script
from sandboxes.guest.unforked import run_unforked

CHUNK_BYTES = 64 * 1024
REAP_WAIT_S = 5
SLOW_IMPORTS = {
    b"import socket": ("socket", "encodings.idna"),
    b"urllib.request": ("urllib.request", "encodings.idna"),
}


class Guest:
    is_the_interpreter = True  # Or it is only the host of one, and every step gets a process.

    def __init__(self) -> None:
        self._parser = frames.FrameParser()
        self._script = ""
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)

    def serve(self) -> None:
        """Returns when the runner hangs up."""
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        frames.send(0, frames.HELLO)
        while True:
            while frame := self._parser.take():
                if frame[1] == frames.HELLO:
                    frames.send(0, frames.HELLO)
                elif frame[1] in (frames.RUN_SOURCE, frames.RUN_UNFORKED, frames.RUN_SCRIPT, frames.RUN_ARGV):
                    self._play(*frame)
                elif frame[1] == frames.RUN_SHELL:
                    self._keep_shell(frame[0], frame[2])
            if not self._receive():
                return

    def run(self, folder: str, kind: int, text: bytes) -> int:
        """Runs a step, in its own process. A script's `text` is the path that it was saved at."""
        return run_step(folder, kind, text)

    def script_folders(self, folder: str) -> list[str]:
        """Where to save a script whose working folder this is, best first."""
        return [folder or os.getcwd(), SPARE_FOLDER]

    def _receive(self) -> bool:
        chunk = os.read(0, CHUNK_BYTES)
        self._parser.feed(chunk)
        return bool(chunk)

    def _play(self, stream: int, kind: int, payload: bytes) -> None:
        began = time.monotonic()
        folder, _, text = payload.partition(b"\0")
        if self._script:  # Only now, or a disk that it filled would have room again before the monitor looked.
            remove_script(self._script)
            self._script = ""
        if kind == frames.RUN_SCRIPT:
            exit_code = self._play_script(stream, folder.decode(), text)
        elif kind == frames.RUN_ARGV:
            exit_code = self._play_in_child(stream, folder.decode(), kind, text)
        elif kind == frames.RUN_UNFORKED and self.is_the_interpreter:
            exit_code = run_unforked(stream, text.decode())
        else:
            if self.is_the_interpreter:
                _import_ahead(text)
            exit_code = self._play_in_child(stream, folder.decode(), frames.RUN_SOURCE, text)
        frames.send(stream, frames.EXIT, b"%d %d" % (exit_code, (time.monotonic() - began) * 1e6))

    def _play_script(self, stream: int, folder: str, source: bytes) -> int:
        try:
            self._script = save_script(self.script_folders(folder), source)
        except OSError as error:
            frames.send(stream, frames.STDERR, f"The script cannot be saved: {error}\n".encode())
            return CANNOT_RUN
        return self._play_in_child(stream, folder, frames.RUN_SCRIPT, self._script.encode())

    def _play_in_child(self, stream: int, folder: str, kind: int, text: bytes) -> int:
        (out, step_out), (err, step_err) = os.pipe(), os.pipe()
        pid = _fork(stream)
        if pid == 0:
            self._become_step(step_out, step_err, (out, err))
            os._exit(self.run(folder, kind, text))  # Python's own clean-up takes longer than most steps do.
        os.close(step_out)
        os.close(step_err)
        pipes = {out: frames.STDOUT, err: frames.STDERR}
        exit_code = CANNOT_RUN if pid is None else self._follow(stream, pid, dict(pipes))
        for pipe, pipe_kind in pipes.items():
            _drain(stream, pipe, pipe_kind)
        return exit_code

    def _keep_shell(self, stream: int, variables: bytes) -> None:
        from sandboxes.guest.shell import Shell

        try:
            shell = Shell(variables, lambda output: frames.send(stream, frames.STDOUT, output))
        except OSError as error:
            frames.send(stream, frames.STDOUT, f"The shell cannot start: {error}\r\n".encode())
            exit_code = CANNOT_RUN
        else:
            exit_code = _exit_code(shell.serve(self._parser, self._receive, self._woken))
        frames.send(stream, frames.EXIT, b"%d 0" % exit_code)

    def _become_step(self, out: int, err: int, read_ends: tuple[int, int]) -> None:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A runner in the background passes it on as ignored.
        nothing, closed = os.pipe()
        for number, source in enumerate((nothing, out, err)):
            os.dup2(source, number)
        for descriptor in (nothing, closed, out, err, *read_ends, self._woken, self._wake):
            os.close(descriptor)

    def _follow(self, stream: int, pid: int, pipes: dict[int, int]) -> int:
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            if self._parser.take():  # Only END_STEP arrives during a step.
                os.kill(pid, signal.SIGKILL)
            for ready in select.select([0, self._woken, *pipes], [], [])[0]:
                if ready == 0 and not self._receive():
                    os.kill(pid, signal.SIGKILL)
                    os._exit(0)
                if ready == self._woken:
                    os.read(ready, CHUNK_BYTES)
                elif ready in pipes and not _forward(stream, ready, pipes[ready]):
                    del pipes[ready]
        _end_group(pid)
        return _exit_code(ended[1])


def _import_ahead(source: bytes) -> None:
    """Imports here the slow modules that a shipped step names, so that later steps' forks have them already."""
    for word, modules in SLOW_IMPORTS.items():
        for module in modules if word in source else ():
            __import__(module)


def _exit_code(wait_status: int) -> int:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def _fork(stream: int) -> int | None:
    try:
        return os.fork()
    except OSError as error:
        frames.send(stream, frames.STDERR, f"The step cannot start: {error}\n".encode())
        return None


def _end_group(group: int) -> None:
    """Waits until the step's children are gone, so that they do not count against the next step's caps."""
    deadline = time.monotonic() + REAP_WAIT_S
    while time.monotonic() < deadline:
        try:
            os.killpg(group, signal.SIGKILL)
        except OSError:
            return
        time.sleep(0.002)


def _forward(stream: int, pipe: int, kind: int) -> bool:
    chunk = os.read(pipe, CHUNK_BYTES)
    if chunk:
        frames.send(stream, kind, chunk)
    return bool(chunk)


def _drain(stream: int, pipe: int, kind: int) -> None:
    """Bounded by the largest pipe, since a daemon may still be writing to this one."""
    for _ in range(16):
        if not (select.select([pipe], [], [], 0)[0] and _forward(stream, pipe, kind)):
            break
    os.close(pipe)


def main() -> None:
    # Process 1 must reap orphans and cannot be killed from inside, so the guest leaves that role to a parent.
    if os.getpid() == 1 and (guest := os.fork()):
        while os.wait()[0] != guest:
            pass
        os._exit(0)
    Guest().serve()
