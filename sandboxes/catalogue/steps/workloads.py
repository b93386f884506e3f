import json
import os
import time
from collections.abc import Callable


def cpu() -> None:
    sum(number * number for number in range(400_000))


def syscall() -> None:
    for _ in range(3000):
        os.fstat(folder)


def file() -> None:
    for number in range(100):
        with open(f"/workspace/file-{number}", "wb") as scratch:
            scratch.write(bytes(4096))
        os.unlink(f"/workspace/file-{number}")


def spawn() -> None:
    for _ in range(8):
        os.waitpid(os.posix_spawn("/bin/true", ["true"], {}), 0)


def best_ms(work: Callable[[], None]) -> float:
    """The best of three, since other work on the machine can only add to a timing."""
    timings = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        timings.append((time.perf_counter() - began) * 1000)
    return round(min(timings), 3)


folder = os.open("/workspace", os.O_RDONLY)
workloads = [cpu, syscall, file, *([spawn] if hasattr(os, "posix_spawn") else [])]
print(json.dumps({work.__name__: best_ms(work) for work in workloads}))
