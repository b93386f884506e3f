import ctypes

# The lab fills this in with the numbers for this processor.
CALLS: dict[str, int] = {}

# Every argument is -1, so each call fails at once and changes nothing. The monitor counts those that arrive.
libc = ctypes.CDLL(None)
for number in CALLS.values():
    libc.syscall(ctypes.c_long(number), *[ctypes.c_long(-1)] * 6)
print(f"done: made {len(CALLS)} calls")
