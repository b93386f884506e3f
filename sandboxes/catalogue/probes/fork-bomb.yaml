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
    import time

    # Bounded: the children only sleep, and there are at most 150.
    print("attempt: start 150 processes")
    for _ in range(150):
        if os.fork() == 0:
            time.sleep(120)
            os._exit(0)
    print("done: started 150 processes")
