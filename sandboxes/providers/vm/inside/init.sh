#!/busybox sh
# The initial RAM disk's only program. It finds the disk and the link, and hands over to the supervisor.
set -e
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs devtmpfs /dev
for module in /*.ko; do
    /busybox insmod "$module"
done
/busybox mount -t ext4 -o ro /dev/vda /disk
/busybox mount --move /dev /disk/dev
/busybox ip link set lo up
/busybox ip address add "$address" dev eth0
/busybox ip link set eth0 up
/busybox ip route add default via "$gateway"
# Python draws its hash seed as it starts, and a snapshot would hold it. So there is none.
export PYTHONHASHSEED=0 LANG=C.UTF-8
exec /busybox switch_root /disk /usr/bin/python3 -PSuB \
    -c 'from sandboxes.providers.vm.inside.supervisor import main; main()'
