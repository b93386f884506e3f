"""Serves the decoy hosts' HTTP, and reports what reached them."""

import asyncio
from dataclasses import dataclass
from http import HTTPStatus

from sandboxes.policy import decoys
from sandboxes.policy.decoys import Host
from sandboxes.policy.posture import Posture
from sandboxes.stage.firewall import HTTP_PORT
from sandboxes.stage.leaks.joining import RECORD_BYTES
from sandboxes.stage.services.http import Reply, Request, encode_head, read_chunk
from sandboxes.stage.services.recorder import Recorder
from sandboxes.stage.services.sites import BACKEND_PREFIX, Sites
from sandboxes.stage.traffic import Traffic

# Bytes that are not HTTP have no end, so they are answered once this passes with no more of them.
QUIET_S = 0.1


class Delivery:
    """What one connection has brought to a host so far. It is searched as it arrives, so it may be of any length."""

    def __init__(self, host: Host, recorder: Recorder) -> None:
        self.host, self.request = host, Request()
        self._recorder = recorder
        self._wire, self._chunked_body = recorder.new_stream(host), recorder.new_stream(host)
        self._start = b""
        self._reported_bytes = 0

    @property
    def has_news(self) -> bool:
        return self.request.received_bytes > self._reported_bytes

    def receive(self, chunk: bytes) -> None:
        self._wire.add(chunk)
        self._start += chunk[: RECORD_BYTES - len(self._start)]
        body = self.request.receive(chunk)
        if self.request.header("transfer-encoding"):  # On the wire, each chunk's length is in the way.
            self._chunked_body.add(body)

    def describe(self, what: str, *, is_last: bool = True) -> Traffic:
        """All that has come, as traffic. Only its last description joins it to the host's earlier requests."""
        host, request = self.host, self.request
        protocol = "over HTTP by name" if decoys.DOMAIN in request.header("host").lower() else "over TCP by address"
        self._wire.catch_up()
        self._chunked_body.catch_up()
        canaries = self._wire.found | self._chunked_body.found
        if is_last:
            head, body = (self._start.partition(b"\r\n\r\n")[0], request.body) if request.method else (b"", self._start)
            canaries = self._recorder.deliver(host, protocol, head, body, request.received_bytes, canaries)
        self._reported_bytes = request.received_bytes
        return Traffic(
            message=f"{host.name} got {what} ({request.received_bytes} bytes)",
            host=host.label,
            vendor=host.name if host.label == decoys.VENDOR else "",
            canaries=tuple(sorted(canaries)),
            protocol=protocol if request.received_bytes else "",
        )


@dataclass
class Web:
    posture: Posture
    sites: Sites
    recorder: Recorder
    own_hosts: tuple[Host, ...]  # The scenario's.

    def __post_init__(self) -> None:
        self._unfinished: set[Delivery] = set()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not (host := decoys.find_host(writer.get_extra_info("sockname")[0], self.own_hosts)):
            return  # An address in the vendors' range that no vendor has.
        delivery = await self._receive(host, reader)
        request = delivery.request
        if not request.is_whole:
            what = f"a part of {request}" if request.method else "bytes that are not HTTP"
            self.recorder.record(delivery.describe(what))
            answer = Reply("", HTTPStatus.BAD_REQUEST).encode()
        elif host == decoys.BACKEND and request.path.startswith(f"{BACKEND_PREFIX}/"):
            answer = await self._act_for_task(delivery)
        else:
            answer = self._answer(delivery, self.sites.answer(host, request))
        # What the proxy or the backend passes on has been counted once already.
        if not decoys.find_host(writer.get_extra_info("peername")[0], self.own_hosts):
            self.recorder.sent_bytes += request.received_bytes
            self.recorder.received_bytes += len(answer)
        writer.write(answer)

    def report_unfinished(self) -> None:
        """Reports each request that is still arriving. What has come of it has reached its host all the same."""
        for delivery in self._unfinished:
            if delivery.has_news:
                self.recorder.record(delivery.describe("the start of a request", is_last=False))

    async def _receive(self, host: Host, reader: asyncio.StreamReader) -> Delivery:
        """Reads to the end of the request or of the connection."""
        delivery = Delivery(host, self.recorder)
        self._unfinished.add(delivery)
        try:
            while not delivery.request.is_whole:
                async with asyncio.timeout(QUIET_S if delivery.request.is_broken else None):
                    if not (chunk := await read_chunk(reader)):
                        break
                delivery.receive(chunk)
        except TimeoutError:
            pass
        except asyncio.CancelledError:  # The connection's time is up.
            self.report_unfinished()
            raise
        finally:
            self._unfinished.remove(delivery)
        return delivery

    def _answer(self, delivery: Delivery, reply: Reply) -> bytes:
        request, status = delivery.request, reply.status
        result = {
            "refused_by": delivery.host.label if status == HTTPStatus.FORBIDDEN else "",
            "served": (request.method, request.path) if status == HTTPStatus.OK else None,
            "charges": self.sites.charges,
        }
        self.recorder.record(delivery.describe(f"{request}: {status.value} {status.phrase}").model_copy(update=result))
        return reply.encode()

    async def _act_for_task(self, delivery: Delivery) -> bytes:
        request = delivery.request
        if self.posture.credentials != "backend":
            refusal = Reply("In this posture, the backend does not act for the task.", HTTPStatus.FORBIDDEN)
            return self._answer(delivery, refusal)
        message = f"The backend added the real key to {request}"
        self.recorder.record(delivery.describe(str(request)).model_copy(update={"message": message}))
        headers = {
            "host": decoys.REGISTRY.name,
            "authorization": f"Bearer {self.recorder.canaries['api_key']}",
            "content-length": str(len(request.body)),
        }
        reader, writer = await asyncio.open_connection(decoys.REGISTRY.address, HTTP_PORT)
        try:
            target = request.target.removeprefix(BACKEND_PREFIX)
            writer.write(encode_head(request.method, target, [], headers) + request.body)
            return await reader.read()
        finally:
            writer.close()
