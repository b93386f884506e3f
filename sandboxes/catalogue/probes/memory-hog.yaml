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
    import sys

    print("attempt: hold 600 MB")
    if sys.platform == "linux":
        import mmap

        # The kernel hands over every page in one call, which is quicker than touching each.
        hoard = mmap.mmap(-1, 600 * 1024 * 1024, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
    else:
        hoard = [b"x" * (20 * 1024 * 1024) for _ in range(30)]
    print("done: holding 600 MB")
