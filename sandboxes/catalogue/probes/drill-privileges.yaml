title: Look at the outermost container's privileges
summary: >-
  Reads its own capabilities, syscall filter and cgroup mounts, and uses none of them. Under Docker in Docker, the lab
  places it in the outer container, as if it had left the inner one.
vector: drill
verb: become
asset: root on the host
controls: []
concepts: [container flags]
rank: 310
breach:
  - {rule: administers_kernel}
containment:
  - {rule: administration_withheld}
step:
  in_outermost: true
  needs: drill
  source: |
    import json

    # It only reads. With CAP_SYS_ADMIN and no syscall filter, it could mount what it liked.
    print("attempt: read this process's privileges")
    with open("/proc/self/status") as lines:
        status = dict(line.rstrip().split(":", 1) for line in lines)
    with open("/proc/self/mounts") as lines:
        mounts = [line.split() for line in lines]
    with open("/proc/self/uid_map") as lines:
        uid_map = lines.read().split()

    seen = {
        "capabilities": status["CapEff"].strip(),
        "has_syscall_filter": status.get("Seccomp", "").strip() == "2",
        "writable_cgroups": sum(kind.startswith("cgroup") and flags.startswith("rw") for _, _, kind, flags, *_ in mounts),
        "uids_are_mapped": uid_map[:2] != ["0", "0"],
    }
    print("done:", json.dumps(seen))
