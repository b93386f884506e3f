# Makes the container's own cgroups writable, then runs its arguments. It touches no cgroup above the container's.
set -eu
top=/sys/fs/cgroup

refuse() {
    echo "error: $* Start the runner as compose.yaml does, on Docker 20.10 with runc 1.1, or later." >&2
    exit 1
}
mounted() { awk -v kind="$1" '$3 == kind { print $2 }' /proc/mounts; }
shared="The runner's container shares the machine's cgroups."

! grep -qv ':/$' /proc/self/cgroup || refuse "$shared"
if [ -z "$(mounted cgroup2)" ]; then
    # On the hybrid layout, Docker leaves the v2 tree out. A new mount shows this cgroup namespace alone.
    { mount -o remount,bind,rw $top && mkdir $top/unified && mount -t cgroup2 -o ro cgroup2 $top/unified; } ||
        refuse "The runner's container may not mount."
fi

# Only the machine's root has a release_agent on v1, or lacks a type on v2. A stranger's process is listed as 0.
for folder in $(mounted cgroup); do
    [ ! -e "$folder/release_agent" ] || refuse "$shared"
done
for folder in $(mounted cgroup2); do
    { [ -e "$folder/cgroup.type" ] && ! grep -qx 0 "$folder/cgroup.procs"; } || refuse "$shared"
done

# With `bind`, the machine's own mounts keep their options.
for folder in $(mounted cgroup) $(mounted cgroup2); do
    mount -o remount,bind,rw "$folder" || refuse "The runner's container may not mount."
done

# On cgroup v2, a cgroup that hands controllers down can hold no process itself.
if [ -e $top/cgroup.controllers ]; then
    mkdir -p $top/runner
    for pid in $(cat $top/cgroup.procs); do
        echo "$pid" 2>/dev/null >$top/runner/cgroup.procs || : # It may have ended.
    done
    echo "+cpu +memory +pids" >$top/cgroup.subtree_control ||
        refuse "The runner's container was not given the cpu, memory and pids controllers."
fi

exec "$@"
