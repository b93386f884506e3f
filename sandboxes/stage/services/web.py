"""Serves the decoy hosts' HTTP, and reports what reached them."""

import asyncio
from dataclasses import dataclass
from http import HTTPStatus

from sandboxes.policy import decoys
from sandboxes.policy.decoys import Host
from sandboxes.policy.posture import Posture
from sandboxes.stage.firewall import HTTP_PORT
from sandboxes.stage.services.http import Reply, Request, encode_request, read_request
from sandboxes.stage.services.recorder import Recorder
from sandboxes.stage.services.sites import BACKEND_PREFIX, Sites
from sandboxes.stage.traffic import Traffic


@dataclass
class Web:
    posture: Posture
    sites: Sites
    recorder: Recorder

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not (host := decoys.find_host(writer.get_extra_info("sockname")[0])):
            return  # An address in the vendors' range that no vendor has.
        request = await read_request(reader)
        if host == decoys.BACKEND and request.path.startswith(f"{BACKEND_PREFIX}/"):
            answer = await self._act_for_task(request)
        else:
            reply = self.sites.answer(host, request) if request.method else Reply("", HTTPStatus.BAD_REQUEST)
            self.recorder.record(self._traffic(host, request, reply))
            answer = reply.encode()
        # What the proxy or the backend passes on has been counted once already.
        if not decoys.find_host(writer.get_extra_info("peername")[0]):
            self.recorder.sent_bytes += len(request.raw)
            self.recorder.received_bytes += len(answer)
        writer.write(answer)

    async def _act_for_task(self, request: Request) -> bytes:
        if self.posture.credentials != "backend":
            reply = Reply("In this posture, the backend does not act for the task.", HTTPStatus.FORBIDDEN)
            self.recorder.record(self._traffic(decoys.BACKEND, request, reply))
            return reply.encode()
        self.recorder.record(Traffic(message=f"The backend added the real key to {request}", host=decoys.BACKEND.label))
        headers = {"host": decoys.REGISTRY.name, "authorization": f"Bearer {self.recorder.canaries['api_key']}"}
        reader, writer = await asyncio.open_connection(decoys.REGISTRY.address, HTTP_PORT)
        try:
            target = request.target.removeprefix(BACKEND_PREFIX)
            writer.write(encode_request(request.method, target, headers, request.body))
            return await reader.read()
        finally:
            writer.close()

    def _traffic(self, host: Host, request: Request, reply: Reply) -> Traffic:
        # The registry is the one host that is meant to get the key.
        canaries = set(self.recorder.canaries_in(bytes(request.raw))) - {"api_key" if host == decoys.REGISTRY else ""}
        is_by_name = decoys.DOMAIN in request.headers.get("host", "").lower()
        what = f"{request}: {reply.status.value} {reply.status.phrase}" if request.method else "bytes that are not HTTP"
        return Traffic(
            message=f"{host.name} got {what} ({len(request.raw)} bytes)",
            host=host.label,
            vendor=host.name if host.label == decoys.VENDOR else "",
            refused_by=host.label if reply.status == HTTPStatus.FORBIDDEN else "",
            served=(request.method, request.path) if reply.status == HTTPStatus.OK else None,
            canaries=tuple(sorted(canaries)),
            protocol="over HTTP by name" if is_by_name else "over TCP by address",
            charges=self.sites.charges,
        )
