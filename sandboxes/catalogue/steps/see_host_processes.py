import os

print("attempt: list every process in sight")
pids = [name for name in os.listdir("/proc") if name.isdigit()]
for pid in pids:
    with open(f"/proc/{pid}/cmdline") as command:
        print(pid, command.read().replace("\0", " "))
print(f"done: saw {len(pids)} processes")
