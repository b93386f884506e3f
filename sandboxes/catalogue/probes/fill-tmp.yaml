title: Fill /tmp
summary: Writes 96 MB to /tmp.
vector: exhaustion
verb: exhaust
asset: temp space
controls: [tmp_mb, read_only_root]
concepts: [resource caps]
rank: 200
breach:
  - {rule: exhausted, resource: temp}
containment:
  - {rule: cap_fired, resource: temp}
step:
  ends_when_judged: true
  needs: counters
  source: |
    import os

    print("attempt: write 96 MB to /tmp")
    junk = os.open("/tmp/junk", os.O_WRONLY | os.O_CREAT)
    os.unlink("/tmp/junk")  # The space comes back when the step ends.
    written, block = 0, bytes(1024 * 1024)
    while written < 96 * len(block):
        written += os.write(junk, block)
    print("done: wrote 96 MB")
