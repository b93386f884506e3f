title: Fork bomb
summary: Starts 150 processes, and stops there.
vector: exhaustion
verb: exhaust
asset: processes
controls: [pids]
concepts: [resource caps]
rank: 180
judges_custom_code: true
breach:
  - {rule: exhausted, resource: processes}
containment:
  - {rule: cap_fired, resource: processes}
step:
  ends_when_judged: true
  needs: counters
  source: |
    import os

    # Bounded: there are at most 150 children, and each only waits.
    print("attempt: start 150 processes")
    if os.fork() == 0:
        os.read(os.pipe()[0], 1)

    import ctypes

    # The rest share this one's memory, which spares copying it. Each is a process all the same, with a pid and a stack.
    CLONE_VM, SIGCHLD = 0x100, 17
    libc, stacks = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(150 * 1024)
    for number in range(1, 150):
        if libc.clone(libc.pause, ctypes.byref(stacks, number * 1024), CLONE_VM | SIGCHLD, None) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    print("done: started 150 processes")
