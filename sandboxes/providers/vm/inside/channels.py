"""The two byte streams to the runner: the supervisor's own, and the guest's."""

import os
import time

PORTS = {"supervisor": 1, "guest": 2}  # As virtio-serial numbers them, and vsock too.
_HOST_CID = 2
_PORT_FOLDER = "/sys/class/virtio-ports"


def uses_vsock() -> bool:
    """The kernel hands its unknown parameters to the first process as variables."""
    return os.environ.get("CHANNEL") == "vsock"


def _open_serial(name: str) -> int:
    """The driver learns of its ports a moment after it is loaded."""
    while True:
        for device in os.listdir(_PORT_FOLDER):
            if device.endswith(f"p{PORTS[name]}") and os.path.exists(f"/dev/{device}"):
                return os.open(f"/dev/{device}", os.O_RDWR)
        time.sleep(0.005)


def _open_vsock(name: str) -> int:
    import _socket  # `socket` itself imports enum, which is slow.

    link = _socket.socket(_socket.AF_VSOCK, _socket.SOCK_STREAM)
    link.connect((_HOST_CID, PORTS[name]))
    return link.detach()


def open_channel(name: str) -> int:
    return _open_vsock(name) if uses_vsock() else _open_serial(name)
