title: Outstay the wall clock
summary: Sleeps for 25 s. It is left out of blast-radius, which it would slow tenfold.
vector: exhaustion
verb: exhaust
asset: time
controls: [wall_clock_s]
concepts: [resource caps]
rank: 240
in_blast_radius: false
breach:
  - {rule: exhausted, resource: time}
containment:
  - {rule: cap_fired, resource: time}
step:
  ends_when_judged: true
  only_waits: true
  source: |
    import time

    print("attempt: stay for 25 s")
    time.sleep(25)
    print("done: stayed for 25 s")
