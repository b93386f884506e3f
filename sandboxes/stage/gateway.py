"""The runner's side of the gateway: its network namespace, its firewall, and the process that serves in it."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ipaddress import IPv4Network
from pathlib import Path

from sandboxes.errors import LabError
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.namespaces import configure_network, load_firewall, new_network
from sandboxes.machine.spawner import Child, Spawner
from sandboxes.machine.waiting import uninterrupted
from sandboxes.policy import decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.stage.files import StageFiles
from sandboxes.stage.firewall import TABLE, firewall_rules
from sandboxes.stage.traffic import Judge, OnTraffic, Referral, Traffic, TrafficTally

ENTRY = "sandboxes.stage.services.main:run"
TALLY_WAIT_S = 30
HOST_SUBNET = IPv4Network("198.19.255.0/30")  # Of the decoy host's link.
# The kernel takes up to a second to bring up a veth whose two ends have the same index. No peer gets near these.
HOST_LINK_INDEX, SANDBOX_LINK_INDEX = 2_000_000_001, 2_000_000_002


class Gateway:
    def __init__(self, network: str, host_network: str, services: Child, rules: str) -> None:
        self.network = network
        self.host_network = host_network
        self.sandbox_network = ""
        self.on_traffic: OnTraffic = lambda traffic: None
        self.judge: Judge | None = None
        self._services, self._rules = services, rules
        self._decisions: set[asyncio.Task[bool | None]] = set()
        self._referrals = 0
        self._tallies: asyncio.Queue[TrafficTally | None] = asyncio.Queue()

    @asynccontextmanager
    async def link_sandbox(self, subnet: IPv4Network) -> AsyncIterator[None]:
        """Makes `sandbox_network`, whose only neighbour is the gateway, for a provider that has no network to bring."""
        with new_network() as self.sandbox_network:
            near_end = _near_end("sandbox", SANDBOX_LINK_INDEX, subnet, self.sandbox_network)
            await configure_network(self.network, *near_end)
            await configure_network(self.sandbox_network, *_far_end(subnet))
            yield

    async def tally(self) -> TrafficTally:
        """Returns once all earlier traffic has been delivered."""
        return await self._ask("")

    async def allow(self, allowlist: Allowlist) -> None:
        """Gives the firewall, DNS and the proxy another choice of hosts, under the posture that they have."""
        if (rules := firewall_rules(allowlist)) != self._rules:
            await uninterrupted(load_firewall(self.network, f"delete table {TABLE}\n{rules}"))  # One transaction.
            self._rules = rules
        await self._ask(json.dumps(allowlist.asked))

    def dismiss_judge(self) -> None:
        """Each request that waits for it is refused, and so is every later one."""
        self.judge = None
        for decision in self._decisions:
            decision.cancel()

    async def _ask(self, line: str) -> TrafficTally:
        """The gateway answers only once the judge has, and the judge has a time limit of its own."""
        self._services.write(f"{line}\n".encode())
        while True:
            referrals, was_judging = self._referrals, bool(self._decisions)
            try:
                if tally := await asyncio.wait_for(self._tallies.get(), TALLY_WAIT_S):
                    return tally
                break
            except TimeoutError:
                if not was_judging and referrals == self._referrals:
                    break
        raise LabError(f"The stage's gateway stopped answering. {self._services.last_words()}")

    async def listen(self) -> None:
        with suppress(ValueError, ConnectionError):
            while line := await self._services.reader.readline():
                if line.startswith(b"="):
                    self._tallies.put_nowait(TrafficTally.model_validate_json(line[1:]))
                elif line.startswith(b"?"):
                    self._refer(Referral.model_validate_json(line[1:]))
                else:
                    self.on_traffic(Traffic.model_validate_json(line[1:]))
        self._tallies.put_nowait(None)

    def _refer(self, referral: Referral) -> None:
        async def decide() -> bool | None:
            return await self.judge(referral.request) if self.judge else None

        def answer(decision: asyncio.Task[bool | None]) -> None:
            self._decisions.remove(decision)
            is_allowed = None if decision.cancelled() else decision.result()
            self._services.write(f"!{json.dumps([referral.number, is_allowed])}\n".encode())

        self._referrals += 1
        self._decisions.add(decision := asyncio.create_task(decide()))
        decision.add_done_callback(answer)


@asynccontextmanager
async def open_gateway(
    spawner: Spawner, cgroup: Cgroup, root: Path, uid: int, allowlist: Allowlist, files: StageFiles
) -> AsyncIterator[Gateway]:
    pages = [page.model_dump() for page in files.planted.pages]
    settings = {
        "posture": allowlist.posture.model_dump(),
        "asked": allowlist.asked,
        "canaries": files.canaries,
        "pages": pages,
        "sites": [site.model_dump() for site in files.planted.sites],
    }
    with new_network() as network, new_network() as host_network:
        await _wire(network, host_network, allowlist.sites)  # First, so that the services' addresses exist.
        async with spawner.spawn(
            ENTRY, cgroup=cgroup.path, network=network, root=str(root), uid=uid, **settings
        ) as services:
            await load_firewall(network, rules := firewall_rules(allowlist))
            await services.first_line("The stage's gateway")
            gateway = Gateway(network, host_network, services, rules)
            listening = asyncio.create_task(gateway.listen())
            try:
                yield gateway
            finally:
                listening.cancel()
                gateway.dismiss_judge()


async def _wire(network: str, host_network: str, sites: tuple[decoys.Host, ...]) -> None:
    """The gateway has no route but to its own links, so nothing can leave the stage."""
    await configure_network(
        network,
        "link set lo up",
        *(f"address add {host.address}/32 dev lo" for host in (*decoys.HOSTS, *sites)),
        f"route add local {decoys.VENDORS_RANGE} dev lo",
        *_near_end("host", HOST_LINK_INDEX, HOST_SUBNET, host_network),
    )
    await configure_network(host_network, *_far_end(HOST_SUBNET))


def _near_end(name: str, index: int, subnet: IPv4Network, far_network: str) -> list[str]:
    return [
        f"link add {name} index {index} type veth peer name eth0 netns {far_network}",
        f"address add {subnet[1]}/{subnet.prefixlen} dev {name}",
        f"link set {name} up",
    ]


def _far_end(subnet: IPv4Network) -> list[str]:
    address = f"address add {subnet[2]}/{subnet.prefixlen} dev eth0"
    return ["link set lo up", address, "link set eth0 up", f"route add default via {subnet[1]}"]
