#!/bin/sh
# The outer container's first process. /proc/sys and /sys stay read-only, so the engine can change neither.
set -eu
exec >/run/door/log 2>&1

# In its own cgroup namespace, these show only its own subtree. With `bind`, the machine's mounts keep their options.
for folder in $(awk '$3 ~ /^cgroup2?$/ { print $2 }' /proc/mounts); do
    mount -o remount,bind,rw "$folder"
done

# On cgroup v2, a cgroup that hands controllers down can hold no process itself.
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    mkdir /sys/fs/cgroup/engine
    echo $$ >/sys/fs/cgroup/engine/cgroup.procs
    echo "+cpu +memory +pids" >/sys/fs/cgroup/cgroup.subtree_control
fi

# The image is already present: its records are copied, and its layer is shared read-only.
if [ -d /store ]; then
    cd /store
    mkdir /var/lib/docker/overlay2
    cp -a image /var/lib/docker/
    cp -a overlay2/l /var/lib/docker/overlay2/
    for layer in overlay2/*/diff; do
        mkdir "/var/lib/docker/${layer%/diff}"
        cp "${layer%/diff}/link" "/var/lib/docker/${layer%/diff}/"
        ln -s "/store/$layer" "/var/lib/docker/$layer"
    done
    cd /
fi

exec dockerd
