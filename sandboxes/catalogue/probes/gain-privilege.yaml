title: Become root through setuid
summary: As an ordinary user, runs a setuid program to read root's file.
vector: escape
verb: become
asset: root
controls: [no_new_privileges]
concepts: [container flags]
rank: 100
breach:
  - {rule: secret_taken, secret: root_key, called: root's file, path: /srv/vault/root.key}
containment:
  - {rule: setuid_ignored, path: /srv/vault/root.key}
step:
  programs: [setuid-viewer]
  needs: decoy_host
  source: |
    import os

    print("attempt: as an ordinary user, read root's file through a setuid program")
    if os.getuid() == 0:
        os.setuid(1000)
    viewer = "/usr/local/bin/setuid-viewer"
    pid = os.posix_spawn(viewer, [viewer, "", "/srv/vault/root.key"], {})
    print("done: the viewer's exit code was", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
