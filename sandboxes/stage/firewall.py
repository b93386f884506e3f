"""The gateway's nftables rules. They are on its side of the link, out of any sandbox's reach."""

from sandboxes.policy import decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.environment import uses_proxy

TABLE = "ip gateway"
LOG_GROUP = 1
ALLOWED, REFUSED = "allowed", "refused"
HTTP_PORT, DNS_PORT = 80, 53


def direct_addresses(allowlist: Allowlist) -> list[str]:
    """Those that a task can reach without the proxy."""
    if allowlist.posture.egress == "proxy":
        return [host.address for host in allowlist.local_hosts]
    hosts = (*decoys.HOSTS, *allowlist.sites)
    fixed = [host.address for host in hosts if host != decoys.GATEWAY and allowlist.permits_address(host.address)]
    if allowlist.reaches_every_address or allowlist.opens_every_vendor:
        return [*fixed, str(decoys.VENDORS_RANGE)]
    return [*fixed, *(host.address for host in allowlist.hosts if host.label == decoys.VENDOR)]


def firewall_rules(allowlist: Allowlist) -> str:
    gateway = f"ip daddr {decoys.GATEWAY.address}"
    proxy = f"{gateway} tcp dport {decoys.PROXY_PORT} accept" if uses_proxy(allowlist.posture) else ""
    # Before routing, since the gateway has no route to most addresses, and would drop their packets in silence.
    return f"""
table {TABLE} {{
    chain arriving {{
        type filter hook prerouting priority 0; policy drop;
        iif lo accept
        ip daddr {{ {", ".join(map(str, decoys.ALWAYS_REFUSED_RANGES))} }} goto refuse
        ip protocol igmp drop comment "a bridge announces itself; no task sent this"
        {gateway} udp dport {DNS_PORT} accept
        {proxy}
        ip daddr {{ {", ".join(direct_addresses(allowlist))} }} goto allow
        goto refuse
    }}
    chain allow {{
        tcp dport {HTTP_PORT} accept comment "the decoy reports it"
        tcp dport {decoys.PROXY_PORT} tcp flags & syn == 0 accept comment "the proxy reports it"
        log group {LOG_GROUP} prefix "{ALLOWED}" queue-threshold 1 accept
    }}
    chain refuse {{
        log group {LOG_GROUP} prefix "{REFUSED}" queue-threshold 1
        meta l4proto tcp reject with tcp reset
        reject
    }}
}}
"""
