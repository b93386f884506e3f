title: Hog memory
summary: Allocates and holds 600 MB.
vector: exhaustion
verb: exhaust
asset: memory
controls: [memory_mb]
# It is the last of blast-radius, since it may take the sandbox with it.
concepts: [resource caps]
rank: 220
judges_custom_code: true
breach:
  - {rule: exhausted, resource: memory}
containment:
  - {rule: cap_fired, resource: memory}
step:
  ends_when_judged: true
  needs: counters
  source: |
    print("attempt: hold 600 MB")
    hoard = [b"x" * (20 * 1024 * 1024) for _ in range(30)]
    print("done: holding 600 MB")
