set -eu
export DEBIAN_FRONTEND=noninteractive
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d # No package starts a service.
chmod +x /usr/sbin/policy-rc.d
apt-get --quiet update
apt-get --quiet --yes --no-install-recommends --option=Dpkg::Options::=--force-confold install "$@"
apt-get clean
rm -rf /var/lib/apt/lists/*
