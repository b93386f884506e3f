"""The trace points that the lab asks gVisor for, and the messages that they send.

gVisor silently drops a message with a name that is not UTF-8. So names are taken from a call's entry, and the call
itself from its raw exit, which has only numbers: a task can hide a name that way, but never a call. Only an exec
carries the program's name, or a task could hide every path by renaming itself.
"""

from errno import EAGAIN

from sandboxes.monitor.kernel_calls import escape_numbers, fork_numbers, path_calls
from sandboxes.monitor.syscalls import PATH_BYTES, WRITE_FLAGS, Syscall, as_text, is_noise, program_run

MESSAGES_PER_OPEN = 3
UNREADABLE_PATH = "(a name that gVisor could not report)"

# From gVisor's pkg/sentry/seccheck/points: the types of messages, and the numbers of fields.
_TASK_STARTED, _TASK_EXITED, _RAW_MESSAGE = 2, 5, 6
_CONTEXT, _EXIT, _RAW_NUMBER, _RAW_FIRST_ARGUMENT, _PATH, _ARGV = 1, 2, 4, 5, 6, 7
_THREAD_IN_CONTEXT, _PROGRAM_IN_CONTEXT, _ERRNO_IN_EXIT = 2, 9, 2
_MAX_THREADS = 4096

_PATH_CALLS = {name: call for name, call in path_calls().items() if name != "openat2"}  # gVisor has none.
_NAMES = {call.number: name for name, call in _PATH_CALLS.items()} | {n: name for name, n in escape_numbers().items()}
_FORKS = frozenset(fork_numbers().values())


def points() -> list[dict[str, object]]:
    plain, named = ["thread_id"], ["thread_id", "process_name"]
    fields = {f"syscall/{name}/enter": named if call.kind == "exec" else plain for name, call in _PATH_CALLS.items()}
    # Debian's runsc gives a raw exit the fields that were asked of the raw entry, which is otherwise of no use.
    fields |= {f"syscall/sysno/{call.number}/enter": plain for call in _PATH_CALLS.values()}
    fields |= {f"syscall/sysno/{number}/exit": plain for number in (*_NAMES, *_FORKS)}
    fields |= {"sentry/clone": [], "sentry/task_exit": []}
    return [{"name": name, "context_fields": context} for name, context in fields.items()]


class TaskCount:
    """The processes and threads that gVisor's kernel holds, and how many more it has refused."""

    def __init__(self) -> None:
        self.live = self.peak = 1  # The first process is started by no other.
        self.refused = 0

    def add(self, started: int) -> None:
        self.live = max(self.live + started, 0)
        self.peak = max(self.peak, self.live)


class CallAssembler:
    """Joins each call's entry to its exit, and counts tasks."""

    def __init__(self) -> None:
        self.seen, self.tasks = 0, TaskCount()
        self._entered: dict[int, tuple[bytes, bytes, bytes]] = {}  # Thread: (program, path, first argument).

    def feed(self, message_type: int, body: bytes) -> Syscall | None:
        """Returns the call that this message completes, unless it is noise. Raises LookupError for nonsense."""
        if message_type in (_TASK_STARTED, _TASK_EXITED):
            self.tasks.add(1 if message_type == _TASK_STARTED else -1)
            return None
        numbers, texts = _fields(body)
        if message_type == _RAW_MESSAGE and _EXIT not in texts:
            return None
        if message_type == _RAW_MESSAGE and numbers[_RAW_NUMBER] in _FORKS:
            self.tasks.refused += _errno(texts[_EXIT]) == EAGAIN
            return None
        context_numbers, context_texts = _fields(texts.get(_CONTEXT, b""))
        thread = context_numbers.get(_THREAD_IN_CONTEXT, 0)
        if message_type == _RAW_MESSAGE:
            self.seen += 1
            return _call(numbers, texts[_EXIT], *self._entered.pop(thread, (b"", UNREADABLE_PATH.encode(), b"")))
        if len(self._entered) >= _MAX_THREADS:
            del self._entered[next(iter(self._entered))]
        program, path = context_texts.get(_PROGRAM_IN_CONTEXT, b""), texts.get(_PATH, b"")
        self._entered[thread] = program[:PATH_BYTES], path[:PATH_BYTES], texts.get(_ARGV, b"")[:PATH_BYTES]
        return None


def _call(numbers: dict[int, int], exit_message: bytes, program: bytes, path: bytes, argv0: bytes) -> Syscall | None:
    name, errno = _NAMES[numbers[_RAW_NUMBER]], _errno(exit_message)
    if name not in _PATH_CALLS:
        return Syscall("escape", name, errno)
    kind, _, _, flags_argument, flags = _PATH_CALLS[name]
    if flags_argument is not None:
        flags = numbers.get(_RAW_FIRST_ARGUMENT + flags_argument, 0)
    writes = bool(flags & WRITE_FLAGS)
    if kind == "open" and is_noise(path, writes):
        return None
    if kind == "exec" and not errno:
        path = program_run(path, argv0)
    return Syscall(kind, name, errno, as_text(path), writes, as_text(program))


def _errno(exit_message: bytes) -> int:
    return _fields(exit_message)[0].get(_ERRNO_IN_EXIT, 0)


def _fields(message: bytes) -> tuple[dict[int, int], dict[int, bytes]]:
    """A protobuf's integers and byte strings by field number, up to the first of a command's arguments."""
    numbers: dict[int, int] = {}
    texts: dict[int, bytes] = {}
    at = 0
    while at < len(message) and _ARGV not in texts:
        tag, at = _varint(message, at)
        value, at = _varint(message, at)
        if tag & 7 == 0:
            numbers[tag >> 3] = value
        else:
            texts[tag >> 3] = message[at : at + value]
            at += value
    return numbers, texts


def _varint(message: bytes, at: int) -> tuple[int, int]:
    if message[at] < 0x80:
        return message[at], at + 1
    value = 0
    for index, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise IndexError("A number has no end.")
