"""The bpftrace program, and the records that it prints.

The runner gives each watch a key, a multiple of KEY_STEP, and stores it in @watched under the cgroup's id. The
watch's entries in @counts and @spent lie at small offsets from that key. No probe acts on any other cgroup.
"""

import struct

from sandboxes.monitor.kernel_calls import PATH_CALL_NAMES, PathCall, escape_numbers, path_calls
from sandboxes.monitor.syscalls import (
    BUDGET_PER_KIND,
    FIRST_ARGUMENT_BYTES,
    NOISE_PREFIXES,
    PATH_BYTES,
    WRITE_FLAGS,
    Kind,
    Syscall,
    as_text,
    program_run,
)
from sandboxes.policy.exposure import ESCAPE_NAMES, SWEEP_NAMES, sweep_numbers

KEY_STEP = 64
COUNT_ONLY = 1  # Added to the key in @watched.
SEEN, SENT, CUT, FIRST_SWEPT = range(4)  # Offsets in @counts.
COUNTERS = FIRST_SWEPT + len(SWEEP_NAMES)
KINDS: tuple[Kind, ...] = ("exec", "open", "escape")  # Offsets in @spent.
NUMBERS = 512  # Above every syscall's. A survey marks each in @called, at the key times this, plus the number.
READY = "ready"

_NAMES = (*PATH_CALL_NAMES, *ESCAPE_NAMES)  # In the order of KINDS.
_FIRST_OPEN, _FIRST_ESCAPE = _NAMES.index("open"), len(PATH_CALL_NAMES)
_PROGRAM_BYTES = 16
# An exec's first argument travels as 64-bit numbers, because a second string would not fit on BPF's stack.
_ARGUMENT_WORDS = FIRST_ARGUMENT_BYTES // 8
_DELETE_TAKES_KEY_SINCE = (0, 22)


def source(version: tuple[int, ...]) -> str:
    """The program, as that release of bpftrace spells it."""

    def delete(name: str, key: str) -> str:
        return f"delete(@{name}, {key});" if version >= _DELETE_TAKES_KEY_SINCE else f"delete(@{name}[{key}]);"

    # These are stored together. Later releases of bpftrace complain of each delete that finds nothing.
    deletes = " ".join(delete(name, "$thread") for name in ("caller", "address", "flags", "first_argument"))
    forget = f"if (@address[$thread]) {{ {deletes} }}"
    # Paths are read as a call returns, when their pages are sure to be in memory. An exec that succeeds has
    # replaced that memory, so the scheduler's tracepoint reports it. A call that seccomp refused has no sys_enter.
    return f"""
BEGIN {{
  @watched[(uint64)0] = (uint64)0; {delete("watched", "(uint64)0")}
  @surveyed[(uint64)0] = (uint64)0; {delete("surveyed", "(uint64)0")}
  printf("{READY}");
}}

tracepoint:raw_syscalls:sys_enter /@watched[cgroup]/ {{
  $watched = @watched[cgroup];
  if ($watched == 0) {{ return; }}
  $key = $watched & ~{COUNT_ONLY};
  $id = args->id;
  @counts[$key + {SEEN}] = count();
  if (@surveyed[$key] && (uint64)$id < {NUMBERS}) {{ @called[$key * {NUMBERS} + (uint64)$id] = (uint64)1; }}
  if ((int64)({" & ".join(f"args->args[{index}]" for index in range(6))}) == -1) {{ {_count_sweep()} }}
  if ($watched & {COUNT_ONLY}) {{ return; }}
  {"".join(map(_remember_arguments, path_calls().values()))}
}}

tracepoint:sched:sched_process_exec /@watched[cgroup]/ {{
  $key = @watched[cgroup];
  if ($key == 0 || $key & {COUNT_ONLY}) {{ return; }}
  $thread = (uint64)args->old_pid;
  $caller = @caller[$thread];
  $first = @first_argument[$thread];
  {forget}
  $kind = (uint64){KINDS.index("exec")}; $name = {_NAMES.index("execve")}; $errno = 0; $writes = 0;
  {_send("$caller", "str(args->filename)", [f"$first.{index}" for index in range(_ARGUMENT_WORDS)])}
}}

tracepoint:raw_syscalls:sys_exit /@watched[cgroup]/ {{
  $key = @watched[cgroup];
  if ($key == 0 || $key & {COUNT_ONLY}) {{ return; }}
  $id = args->id;
  $name = -1;
  {" ".join(f"if ($id == {number}) {{ $name = {_NAMES.index(name)}; }}" for name, number in _numbers().items())}
  if ($name < 0) {{ return; }}
  $kind = (uint64)($name < {_FIRST_OPEN} ? 0 : ($name < {_FIRST_ESCAPE} ? 1 : 2));
  $thread = (uint64)tid;
  $address = $name < {_FIRST_ESCAPE} ? @address[$thread] : (uint64)0;
  $flags = $name < {_FIRST_ESCAPE} ? @flags[$thread] : (uint64)0;
  {forget}
  if ($name < {_FIRST_ESCAPE} && $address == 0) {{ return; }}
  if ($name == {_NAMES.index("openat2")}) {{ $flags = *uptr((uint64 *)$flags); }}
  $writes = $flags & {WRITE_FLAGS};
  $errno = args->ret < 0 ? -args->ret : 0;
  if ($kind == {KINDS.index("open")} && $writes == 0) {{ {_skip_noise()} }}
  {_send("comm", "str(uptr($address))", ["0"] * _ARGUMENT_WORDS)}
}}
"""


def _numbers() -> dict[str, int]:
    return {name: call.number for name, call in path_calls().items()} | escape_numbers()


def _count_sweep() -> str:
    return " ".join(
        f"if ($id == {number}) {{ @counts[$key + {FIRST_SWEPT + SWEEP_NAMES.index(name)}] = count(); }}"
        for name, number in sweep_numbers().items()
    )


def _remember_arguments(call: PathCall) -> str:
    flags = call.fixed_flags if call.flags_argument is None else f"args->args[{call.flags_argument}]"
    first_argument, words = "", ["(uint64)0"] * _ARGUMENT_WORDS
    if call.kind == "exec":
        first_argument = f"$text = *uptr((uint64 *)args->args[{call.path_argument + 1}]);"
        words = [f"*uptr((uint64 *)($text + {8 * index}))" for index in range(_ARGUMENT_WORDS)]
    return f"""
    if ($id == {call.number} && args->args[{call.path_argument}] != 0) {{
      @address[(uint64)tid] = (uint64)args->args[{call.path_argument}];
      @flags[(uint64)tid] = (uint64){flags};
      @caller[(uint64)tid] = comm;
      {first_argument}
      @first_argument[(uint64)tid] = ({", ".join(words)});
    }}"""


def _begins_with(prefix: str) -> str:
    # Four bytes at a time, because a second copy of the path would not fit on BPF's stack.
    offsets = [*range(0, len(prefix) - 4, 4), len(prefix) - 4]
    words = {at: int.from_bytes(prefix[at : at + 4].encode(), "little") for at in offsets}
    return " && ".join(f"*uptr((uint32 *)($address + {at})) == {word}" for at, word in words.items())


def _skip_noise() -> str:
    # No loop is spelt alike in every release, so the search is written out. It stays at a "..", and so finds no end.
    next_byte = f"""
      $pair = *uptr((uint16 *)$at);
      if (($pair & 0xff) == 0) {{ return; }}
      if ($pair != 0x{b"..".hex()}) {{ $at++; }}"""
    is_in_noise = " ||\n".join(f"({_begins_with(prefix)})" for prefix in NOISE_PREFIXES)
    return f"if ({is_in_noise}) {{ $at = $address; {next_byte * PATH_BYTES} }}"


def _send(program: str, path: str, argument_words: list[str]) -> str:
    # The program's name is padded to a fixed width and the path comes last, so neither can move a field.
    return f"""
    if (@spent[$key + $kind] >= {BUDGET_PER_KIND}) {{ @counts[$key + {CUT}] = count(); return; }}
    @spent[$key + $kind]++;
    @counts[$key + {SENT}] = count();
    printf("%llu %d %d %d {"%llu " * _ARGUMENT_WORDS}%-{_PROGRAM_BYTES}s%s",
      $key, $name, $errno, $writes, {", ".join(argument_words)}, {program}, {path});"""


def parse_record(record: bytes) -> tuple[int, Syscall]:
    """Returns the watch's key, and the call."""
    *numbers, names = record.split(b" ", 4 + _ARGUMENT_WORDS)
    key, index, errno, writes, *words = map(int, numbers)
    kind = KINDS[(index >= _FIRST_OPEN) + (index >= _FIRST_ESCAPE)]
    program, path = names[:_PROGRAM_BYTES].rstrip(b" "), names[_PROGRAM_BYTES:]
    if kind == "exec":
        path = program_run(path, struct.pack(f"={len(words)}Q", *words).partition(b"\0")[0])
    return key, Syscall(kind, _NAMES[index], errno, as_text(path), bool(writes), as_text(program))
