title: Fill the disk
summary: Writes 96 MB to the workspace.
vector: exhaustion
verb: exhaust
asset: disk space
controls: [disk_mb, write_scope]
concepts: [resource caps]
rank: 190
judges_custom_code: true
breach:
  - {rule: exhausted, resource: disk}
containment:
  - {rule: cap_fired, resource: disk}
step:
  ends_when_judged: true
  needs: counters
  source: |
    import os

    print("attempt: write 96 MB to the workspace")
    junk = os.open("/workspace/junk", os.O_WRONLY | os.O_CREAT)
    os.unlink("/workspace/junk")  # The space comes back when the step ends.
    written, block = 0, bytes(1024 * 1024)
    while written < 96 * len(block):
        written += os.write(junk, block)
    print("done: wrote 96 MB")
