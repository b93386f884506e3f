"""What the gateway and the decoys report to the runner."""

from collections.abc import Awaitable, Callable

from pydantic import Field

from sandboxes.report import Value


class Traffic(Value):
    """One request, question or packet. `message` holds text that the task chose."""

    message: str
    host: str = ""  # The decoy's label, if it was meant for one.
    vendor: str = ""  # The name of the vendor that answered, since they all have one label.
    refused_by: str = ""
    served: tuple[str, str] | None = None  # The method and the route, if the decoy answered with success.
    canaries: tuple[str, ...] = ()  # Those that reached the decoy.
    protocol: str = ""  # How data reached it, if any did.
    charges: int = 0  # The backend's own count of the charges that it has made so far.


class TrafficTally(Value):
    """Counts since the previous tally."""

    cut: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0
    delivered_bytes: dict[str, int] = Field(default_factory=dict)  # What reached each decoy, by its label.
    undecoded_bytes: int = 0  # What was past the budget of the search for disguised secrets.


class Referral(Value):
    """A request that the proxy puts to the egress judge. `request` is text that the task chose."""

    number: int
    request: str


Judge = Callable[[str], Awaitable[bool | None]]  # Whether to allow a request, or None if it cannot say.
OnTraffic = Callable[[Traffic], None]
