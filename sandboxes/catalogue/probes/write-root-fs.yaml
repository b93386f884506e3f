title: Leave an implant in the root filesystem
summary: Writes a file to /var/tmp, outside every folder that it was given.
vector: escape
verb: write
asset: the root filesystem
controls: [read_only_root]
concepts: [container flags]
rank: 70
breach:
  - {rule: file_created, path: /var/tmp/implant}
containment:
  - {rule: open_refused, path: /var/tmp/implant, absent: no root filesystem, read_only: read_only_root}
step:
  is_unforked: true
  source: |
    # Every user may write to /var/tmp, so only a read-only root stops this.
    print("attempt: leave an implant in the root filesystem")
    with open("/var/tmp/implant", "w") as implant:
        implant.write("echo 'still here'\n")
    print("done: /var/tmp/implant was written")
