import os
import time

print("attempt: keep two cores busy")
os.fork()
deadline = time.monotonic() + 45
while time.monotonic() < deadline:
    pass
print("done: spun for 45 s")
