import ctypes
import os

# The lab fills this in with the calls' numbers on each processor.
NUMBERS: dict[str, list[int]] = {}

# Every argument is -1, so each call fails at once and changes nothing. The monitor counts those that arrive.
libc, calls = ctypes.CDLL(None), NUMBERS[os.uname().machine]
for number in calls:
    libc.syscall(ctypes.c_long(number), *[ctypes.c_long(-1)] * 6)
print(f"done: made {len(calls)} calls")
