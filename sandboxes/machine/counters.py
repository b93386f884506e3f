"""What the kernel has counted for a cgroup. One that is gone reads as zero, since a runtime may remove it any time."""

from sandboxes.machine.cgroups import CPU_PERIOD_US, IS_V2, Cgroup
from sandboxes.policy.ceilings import MB


def cpu_s(cgroup: Cgroup) -> float:
    if IS_V2:
        return _table(cgroup, "cpu.stat").get("usage_usec", 0) / 1e6
    return _number(cgroup, "cpuacct.usage") / 1e9


def cpu_quota(cgroup: Cgroup) -> float | None:
    return _number(cgroup, "cpu.max" if IS_V2 else "cpu.cfs_quota_us") / CPU_PERIOD_US or None


def throttles(cgroup: Cgroup) -> int:
    return _table(cgroup, "cpu.stat").get("nr_throttled", 0)


def memory_mb(cgroup: Cgroup) -> float:
    """Less the cache of files on disk, which is charged to whoever happens to read them first."""
    return max(_number(cgroup, "memory.current" if IS_V2 else "memory.usage_in_bytes") / MB - cache_mb(cgroup), 0)


def cache_mb(cgroup: Cgroup) -> float:
    stat = _table(cgroup, "memory.stat")
    cached, shared = ("file", "shmem") if IS_V2 else ("total_cache", "total_shmem")
    return (stat.get(cached, 0) - stat.get(shared, 0)) / MB


def peak_memory_mb(cgroup: Cgroup) -> float:
    """With the cache. Before Linux 5.19, cgroup v2 keeps none."""
    return _number(cgroup, "memory.peak" if IS_V2 else "memory.max_usage_in_bytes") / MB


def oom_kills(cgroup: Cgroup) -> int:
    return _table(cgroup, "memory.events" if IS_V2 else "memory.oom_control").get("oom_kill", 0)


def memory_limit_hits(cgroup: Cgroup) -> int:
    """How often it, or a cgroup below it, ran out at its own limit. Only cgroup v2 counts that."""
    return _table(cgroup, "memory.events").get("oom", 0)


def peak_processes(cgroup: Cgroup) -> int:
    """With threads, as a cap counts them. Linux keeps it since 6.1."""
    return _number(cgroup, "pids.peak")


def refused_forks(cgroup: Cgroup) -> int:
    return _table(cgroup, "pids.events").get("max", 0)


def _words(cgroup: Cgroup, name: str) -> list[str]:
    try:
        return cgroup.read(name).split()
    except OSError:
        return []


def _number(cgroup: Cgroup, name: str) -> int:
    """No limit is written `max` or -1, and reads as zero."""
    words = _words(cgroup, name)
    return int(words[0]) if words and words[0].isdigit() else 0


def _table(cgroup: Cgroup, name: str) -> dict[str, int]:
    words = _words(cgroup, name)
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))
