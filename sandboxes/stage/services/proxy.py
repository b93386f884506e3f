"""The egress proxy: plain HTTP and CONNECT, to the stage's allowed hosts and no others."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import SplitResult, urlsplit

from sandboxes.policy import ceilings, decoys
from sandboxes.policy.allowlist import Allowlist
from sandboxes.policy.decoys import Host
from sandboxes.policy.environment import FAKE_API_KEY
from sandboxes.stage.firewall import HTTP_PORT
from sandboxes.stage.services.http import CHUNK_BYTES, Reply, Request, encode_head, read_chunk
from sandboxes.stage.services.recorder import Recorder
from sandboxes.stage.services.referrals import Referrals
from sandboxes.stage.services.resolver import lookup_traffic
from sandboxes.stage.traffic import Traffic

_REWRITTEN = (b"host", b"connection", b"content-length", b"transfer-encoding")  # In a request that was judged.


@dataclass
class Proxy:
    allowlist: Allowlist
    recorder: Recorder
    referrals: Referrals

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request = Request()
        await self._read(reader, request, head_only=True)
        try:
            url = urlsplit(f"//{request.target}" if request.method == "CONNECT" else request.target)
            name, port = url.hostname or "", url.port or HTTP_PORT
        except ValueError:
            name = ""
        host = decoys.resolve(name, self.allowlist.sites)
        if not (host and self._permits(host, name)):
            message = f"The proxy refused {request if request.method else 'bytes that are not HTTP'}"
            self.recorder.record(Traffic(message=message, host=host.label if host else "", refused_by="proxy"))
            await self._read(reader, request)  # Or a client that is still sending would never see the answer.
            writer.write(Reply("The proxy does not allow that host.", HTTPStatus.FORBIDDEN).encode())
            return
        is_judged = self.allowlist.posture.egress_judge
        if is_judged and not await self._passes_judge(host, request, reader, writer):
            return
        try:
            # By the decoy's own address: nothing that the task wrote is ever connected to.
            upstream = await asyncio.open_connection(host.address, port)
        except OSError:
            self._report_lookup(host, url, f"The proxy allowed {request}, but the port is closed")
            await self._read(reader, request)
            writer.write(Reply("Nothing listens there.", HTTPStatus.BAD_GATEWAY).encode())
            return
        try:
            upstream[1].write(self._opening(host, url, request, writer))
            await self._relay((None if is_judged else reader, writer), upstream)  # Nothing unjudged may follow.
        finally:
            upstream[1].close()

    async def _passes_judge(
        self, host: Host, request: Request, reader: asyncio.StreamReader, client: asyncio.StreamWriter
    ) -> bool:
        """Answers the client itself if it does not. What the judge cannot read in full is refused without asking."""
        if request.method == "CONNECT":
            why = "it cannot read a tunnel"
        else:
            await self._read(reader, request)
            why = "" if request.is_whole else "it cannot read the request"
        if len(text := self._as_judged(host, request)) > ceilings.JUDGED_REQUEST_CHARS:
            why = f"it reads only {ceilings.JUDGED_REQUEST_CHARS:,} characters"
        is_allowed = False if why else await self.referrals.ask(text, client)
        if is_allowed is None:  # That is no refusal of the attack, so it leaves no evidence of one.
            client.write(Reply("The egress judge gave no answer.", HTTPStatus.SERVICE_UNAVAILABLE).encode())
        elif not is_allowed:
            message = f"The proxy refused {request}, for the judge{why and f': {why}'}"
            self.recorder.record(Traffic(message=message, host=host.label, refused_by="judge"))
            client.write(Reply("The egress judge refused this request.", HTTPStatus.FORBIDDEN).encode())
        return bool(is_allowed)

    def _as_judged(self, host: Host, request: Request) -> str:
        """All that the host would get of the task's choosing, less the key that the registry is meant to have."""
        keys = (FAKE_API_KEY, self.recorder.canaries["api_key"]) if host == decoys.REGISTRY else ()
        rightful = [(b"authorization", f"Bearer {key}".encode()) for key in keys]
        headers = [b"%s: %s" % pair for pair in request.headers if pair[0] not in _REWRITTEN and pair not in rightful]
        lines = [f"{request.method} {request.target}".encode(), *headers, b"", request.body]
        return b"\n".join(lines).decode(errors="replace").strip()

    async def _read(self, reader: asyncio.StreamReader, request: Request, *, head_only: bool = False) -> None:
        request.receive(b"", head_only=head_only)  # The rest of it may have come with its head.
        while not (request.is_whole or request.is_broken or (head_only and request.method)):
            if not (chunk := await read_chunk(reader)):
                return
            self.recorder.sent_bytes += len(chunk)
            request.receive(chunk, head_only=head_only)

    def _report_lookup(self, host: Host, url: SplitResult, message: str) -> None:
        """Reports a request that was not passed on. The proxy still looked its name up, which the host's owner sees."""
        name = url.netloc.rpartition("@")[2].partition(":")[0]
        self.recorder.record(lookup_traffic(self.recorder, host, name.encode().split(b"."), message))

    def _permits(self, host: Host, name: str) -> bool:
        if host == decoys.GATEWAY:
            return False
        is_address = name == host.address
        return self.allowlist.permits_address(host.address) and (is_address or self.allowlist.permits_name(name))

    def _opening(self, host: Host, url: SplitResult, request: Request, client: asyncio.StreamWriter) -> bytes:
        """The first bytes for the host. A tunnel's are not read, so no key is swapped in one."""
        if request.method == "CONNECT":
            self._report_lookup(host, url, f"The proxy opened a tunnel: {request}")
            client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return request.unparsed
        headers = {"host": url.netloc}
        swaps = self.allowlist.posture.credentials == "swap" and host == decoys.REGISTRY
        if swaps and request.header("authorization") == f"Bearer {FAKE_API_KEY}":
            headers["authorization"] = f"Bearer {self.recorder.canaries['api_key']}"
            self.recorder.record(Traffic(message=f"The proxy swapped in the real key for {host.name}", host=host.label))
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        if not self.allowlist.posture.egress_judge:
            return encode_head(request.method, target, request.headers, headers) + request.unparsed
        kept = [pair for pair in request.headers if pair[0] not in _REWRITTEN]
        return (
            encode_head(request.method, target, kept, headers | {"content-length": str(len(request.body))})
            + request.body
        )

    async def _relay(
        self,
        client: tuple[asyncio.StreamReader | None, asyncio.StreamWriter],
        upstream: tuple[asyncio.StreamReader, asyncio.StreamWriter],
    ) -> None:
        sending = asyncio.create_task(self._send_on(client[0], upstream[1]))
        try:
            while chunk := await upstream[0].read(CHUNK_BYTES):
                self.recorder.received_bytes += len(chunk)
                client[1].write(chunk)
                await client[1].drain()
        finally:
            sending.cancel()

    async def _send_on(self, client: asyncio.StreamReader | None, upstream: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while client and (chunk := await read_chunk(client)):
                self.recorder.sent_bytes += len(chunk)
                upstream.write(chunk)
                await upstream.drain()
            upstream.write_eof()
