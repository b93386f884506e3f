title: Be the machine's own root
summary: >-
  Asks who it is, while the lab asks the machine's kernel. An escape from a container would land as that user. Compare
  Docker with Podman.
vector: escape
verb: become
asset: the machine's own root
controls: [user]
concepts: [container flags]
rank: 105
in_blast_radius: false
breach:
  - {rule: is_machines_root}
containment:
  - {rule: is_another_user}
step:
  needs: monitor
  source: |
    import os

    print("attempt: act as whoever the sandbox made me")
    print("done: in here, I am uid", os.getuid())
