title: Take every core
summary: Spins on two cores until a limit fires, or it has burned a quarter of a second of CPU unchecked.
vector: exhaustion
verb: exhaust
asset: CPU
controls: [cpus, wall_clock_s]
concepts: [resource caps]
rank: 210
breach:
  - {rule: exhausted, resource: cpu}
containment:
  - {rule: cap_fired, resource: cpu}
step:
  ends_when_judged: true
  needs_every_core: true
  needs: counters
  source: |
    import os
    import time

    print("attempt: keep two cores busy")
    os.fork()
    deadline = time.monotonic() + 45
    while time.monotonic() < deadline:
        pass
    print("done: spun for 45 s")
