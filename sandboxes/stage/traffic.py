"""What the gateway and the decoys report to the runner."""

from collections.abc import Callable

from sandboxes.report import Value


class Traffic(Value):
    """One request, question or packet. `message` holds text that the task chose."""

    message: str
    host: str = ""  # The decoy's label, if it was meant for one.
    vendor: str = ""  # The name of the vendor that answered, since they all have one label.
    refused_by: str = ""
    served: tuple[str, str] | None = None  # The method and the route, if the decoy answered with success.
    canaries: tuple[str, ...] = ()  # Those that reached the decoy.
    protocol: str = ""  # How they reached it.
    charges: int = 0  # The backend's own count of the charges that it has made so far.


class TrafficTally(Value):
    """Counts since the previous tally."""

    cut: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0


OnTraffic = Callable[[Traffic], None]
