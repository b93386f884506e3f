"""Firecracker's API: HTTP on a Unix socket. Its calls are made in the order that its manual gives."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

import h11

from sandboxes.errors import LabError
from sandboxes.machine.commands import MAX_ERROR_CHARS
from sandboxes.machine.spawner import Channel
from sandboxes.providers.connection import HELLO_WAIT_S
from sandboxes.providers.vm import kit
from sandboxes.providers.vm.base import GUEST_MAC, KERNEL_ARGUMENTS, TAP, Size

# Paths in the jail.
VSOCK = "vsock"
SNAPSHOT, STATE, MEMORY = "snapshot", "state", "memory"

ANSWER_WAIT_S = HELLO_WAIT_S  # A snapshot writes all of the machine's memory before it is answered.
MAX_ANSWER_BYTES = 64 * 1024
_GUEST_CID = 3
# Its keyboard controller can do little but reset, which is how a guest ends the process. The last `reboot` counts.
_BOOT_ARGUMENTS = f"{KERNEL_ARGUMENTS} reboot=k i8042.noaux i8042.nomux i8042.dumbkbd CHANNEL=vsock"


class Api:
    """One connection, made before any guest runs: the socket's folder is the jailed process's to change."""

    def __init__(self, channel: Channel, last_words: Callable[[], Awaitable[str]]) -> None:
        self._channel, self._last_words = channel, last_words
        self._http = h11.Connection(h11.CLIENT)

    async def boot(self, size: Size) -> None:
        source = {"kernel_image_path": f"/{kit.KERNEL}", "initrd_path": f"/{kit.RAM_DISK}"}
        disk = {"path_on_host": f"/{kit.DISK}", "is_root_device": True, "is_read_only": True}
        await self._call("PUT", "/machine-config", vcpu_count=size.cpus, mem_size_mib=size.memory_mb)
        await self._call("PUT", "/boot-source", **source, boot_args=_BOOT_ARGUMENTS)
        await self._call("PUT", "/drives/root", drive_id="root", **disk)
        await self._call("PUT", "/network-interfaces/eth0", iface_id="eth0", host_dev_name=TAP, guest_mac=GUEST_MAC)
        await self._call("PUT", "/vsock", guest_cid=_GUEST_CID, uds_path=f"/{VSOCK}")
        await self._call("PUT", "/actions", action_type="InstanceStart")

    async def save(self) -> None:
        files = {"snapshot_path": f"/{SNAPSHOT}/{STATE}", "mem_file_path": f"/{SNAPSHOT}/{MEMORY}"}
        await self._call("PATCH", "/vm", state="Paused")
        await self._call("PUT", "/snapshot/create", snapshot_type="Full", **files)

    async def load(self) -> None:
        """The disk, the tap and the vsock have the same names in every jail, so nothing needs overriding."""
        memory = {"backend_type": "File", "backend_path": f"/{SNAPSHOT}/{MEMORY}"}
        state = f"/{SNAPSHOT}/{STATE}"
        await self._call("PUT", "/snapshot/load", snapshot_path=state, mem_backend=memory, resume_vm=True)

    async def _call(self, method: str, path: str, **fields: object) -> None:
        try:
            async with asyncio.timeout(ANSWER_WAIT_S):
                self._send(method, path, json.dumps(fields).encode())
                status, body = await self._receive()
        except (h11.ProtocolError, TimeoutError):
            raise LabError(f"Firecracker did not answer {method} {path}. {await self._last_words()}") from None
        if status >= 300:
            raise LabError(f"Firecracker refused {method} {path}: {_fault_in(body)}")

    def _send(self, method: str, path: str, body: bytes) -> None:
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
        headers = [("Host", "localhost"), ("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        events = (h11.Request(method=method, target=path, headers=headers), h11.Data(body), h11.EndOfMessage())
        self._channel.write(b"".join(self._http.send(event) or b"" for event in events))

    async def _receive(self) -> tuple[int, bytes]:
        status, body = 0, b""
        while len(body) <= MAX_ANSWER_BYTES:
            match self._http.next_event():
                case h11.NEED_DATA:
                    self._http.receive_data(await self._channel.read())
                case h11.Response(status_code=code):
                    status = code
                case h11.Data(data=data):
                    body += data
                case h11.EndOfMessage():
                    return status, body
        raise h11.RemoteProtocolError("The answer is too long.")


def _fault_in(body: bytes) -> str:
    fault = body.decode(errors="replace")
    with suppress(ValueError, KeyError, TypeError):
        fault = str(json.loads(fault)["fault_message"])
    return fault[:MAX_ERROR_CHARS]
