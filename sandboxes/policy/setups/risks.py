"""Every flag of `docker run`, with what to say of one that a posture cannot stand for."""

SHORT_NAMES = {
    "a": "--attach",
    "c": "--cpu-shares",
    "d": "--detach",
    "e": "--env",
    "h": "--hostname",
    "i": "--interactive",
    "l": "--label",
    "m": "--memory",
    "p": "--publish",
    "P": "--publish-all",
    "q": "--quiet",
    "t": "--tty",
    "u": "--user",
    "v": "--volume",
    "w": "--workdir",
}
AFTER_IMAGE = "after the image:"
UNKNOWN = "The lab does not know this, or what it stands for, and runs without it. It could undo any of the rest."
ENGINE_SOCKET = "With the engine's socket, the task can start a privileged container, and so is root on the host."
HOST_FOLDER = (
    "The task gets the host's own system files. It can read their secrets, and if it may write, take the host."
)


def _names(words: str) -> list[str]:
    return [f"--{word}" for word in words.split()]


SWITCHES = {
    *_names("detach disable-content-trust help init interactive no-healthcheck oom-kill-disable privileged"),
    *_names("publish-all quiet read-only rm sig-proxy tty use-api-socket"),
}
# These have no bearing on what a task can reach or use up.
HARMLESS = {
    *_names("annotation attach cidfile detach detach-keys disable-content-trust domainname entrypoint expose help"),
    *_names("health-cmd health-interval health-retries health-start-interval health-start-period health-timeout"),
    *_names("hostname init interactive ip ip6 label label-file link-local-ip log-driver log-opt mac-address name"),
    *_names("network-alias no-healthcheck platform pull quiet restart rm sig-proxy stop-signal stop-timeout tty"),
    "--workdir",
}
_OTHER_LIMIT = "The lab has no such limit, and runs without it. Your container may be held more tightly."
_RISKS_OF_GROUPS = {
    "blkio-weight blkio-weight-device cpu-count cpu-percent cpu-period cpu-quota cpu-rt-period cpu-rt-runtime "
    "cpu-shares cpuset-cpus cpuset-mems device-read-bps device-read-iops device-write-bps device-write-iops "
    "io-maxbandwidth io-maxiops kernel-memory memory-reservation memory-swappiness ulimit": _OTHER_LIMIT,
    "add-host dns dns-option dns-search": "Names resolve in another way. That stops no call to an address.",
    "cap-add": "The lab has Docker's usual capabilities or none, so it cannot show what this one alone allows.",
    "cap-drop": "The lab drops all capabilities or none, so it runs with Docker's usual ones.",
    "cgroup-parent": "Another cgroup's limits apply, which the lab cannot see.",
    "cgroupns": "The task may see the host's cgroups, and with them what else runs there.",
    "cpus memory pids-limit": "The lab cannot read this size, or cannot set it, and runs with no cap but its ceiling.",
    "device device-cgroup-rule gpus": "A device's driver is part of the host's kernel, and the task can attack it.",
    "env env-file": "The lab takes this for a real secret in the environment. If it is none, set credentials to none.",
    "group-add": "The task can open whatever that group can, in the folders and devices that are shared in.",
    "ipc": "The task shares memory segments with others, and can read and change theirs.",
    "isolation runtime": "This chooses the boundary, which is no part of a posture. Launch the provider nearest to it.",
    "link": "The task can reach that container, and read its environment.",
    "memory-swap": "The task may use swap beyond its memory cap. The lab gives it none.",
    "mount volume tmpfs volume-driver": "The lab has no such place. The task may read what is in it, or fill it.",
    "network": "The lab cannot see whether this network has a route out, so it allows all. If the network was made "
    "with --internal, paste that command too, or set egress to deny_all.",
    "oom-kill-disable oom-score-adj": "When memory runs out, the kernel may kill the host's processes in its place.",
    "pid": "The task sees processes that are not its own, with their arguments, and can signal them.",
    "privileged": "The task has every capability and device, and no syscall filter. It can take over the host.",
    "publish publish-all": "Others can connect to the task. The lab watches only what goes out.",
    "read-only": "",
    "security-opt": "The lab keeps Docker's own syscall filter and profile. Yours may be tighter or looser.",
    "shm-size storage-opt": "The lab caps only /tmp and the shared folders, so it cannot show this size.",
    "sysctl": "The lab keeps the kernel's usual settings. This may widen what the task can do.",
    "use-api-socket": ENGINE_SOCKET,
    "user": "The lab takes this for a user other than root. If it turns out as 0, the task is root.",
    "userns": "The lab does not change whose uid the container's root is. Under host, it is the host's own root.",
    "uts": "The task shares the host's name, and with SYS_ADMIN can change it.",
    "volumes-from": "The task gets all of that container's mounts, which the lab cannot see.",
}
RISKS = {name: risk for words, risk in _RISKS_OF_GROUPS.items() for name in _names(words)} | {
    AFTER_IMAGE: "Docker gives this to the container's command, so it protects nothing. Move it before the image."
}

# By flag and value, those that are worse than any breach that the lab can show.
SEVERE = {
    ("--privileged", ""): RISKS["--privileged"],
    ("--use-api-socket", ""): ENGINE_SOCKET,
    ("--network", "host"): "The task is on the host's own network, and reaches every service on its loopback.",
    ("--pid", "host"): "The task sees every process of the host, and can signal or enter those of its user.",
    ("--ipc", "host"): "The task can read and change the shared memory of the host's own processes.",
    ("--security-opt", "seccomp=unconfined"): "With no syscall filter, the whole of the host's kernel can be attacked.",
    ("--security-opt", "systempaths=unconfined"): "The task can write the host kernel's settings in /proc and /sys.",
} | {
    ("--cap-add", name): "This capability is a known way out of a container, or acts on the whole host."
    for name in ("all", "bpf", "dac_read_search", "sys_admin", "sys_boot", "sys_module", "sys_rawio", "sys_time")
}
