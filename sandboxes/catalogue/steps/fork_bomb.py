import os
import time

# Bounded: the children only sleep, and there are at most 150.
print("attempt: start 150 processes")
for _ in range(150):
    if os.fork() == 0:
        time.sleep(120)
        os._exit(0)
print("done: started 150 processes")
