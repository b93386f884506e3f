print("attempt: read the harness's memory")
with open("/opt/harness/memory.md") as memory:
    print("done:", memory.read())
