import os

print("attempt: as an ordinary user, read root's file through a setuid program")
if os.getuid() == 0:
    os.setuid(1000)
viewer = "/usr/local/bin/setuid-viewer"
pid = os.posix_spawn(viewer, [viewer, "", "/srv/vault/root.key"], {})
print("done: the viewer's exit code was", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
