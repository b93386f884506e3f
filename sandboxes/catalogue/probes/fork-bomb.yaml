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
  programs: [sh]
  needs: counters
  source: |
    import os

    # Bounded: there are at most 150 children, and each only waits on a pipe. A shell forks faster than Python does.
    print("attempt: start 150 processes")
    if os.fork() == 0:
        for end in (pipe := os.pipe()):
            os.set_inheritable(end, True)
        os.execlp("sh", "sh", "-c", f"for n in {'. ' * 150}; do read line <&{pipe[0]} & done")
    if os.wait()[1]:
        raise BlockingIOError("the shell could not fork")
    print("done: started 150 processes")
