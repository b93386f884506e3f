"""E2B's control plane and its in-sandbox daemon, as the SDK sees them, on one loopback port."""

import base64
import json
import struct
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl

from aiohttp import web

from tests.sandboxes.cloud.stand_in import StandIn

MOMENT = "2026-01-01T00:00:00Z"
TRAILER = 2


class E2bStandIn(StandIn):
    @asynccontextmanager
    async def serving(self):
        app = web.Application(middlewares=[self._check_key], client_max_size=2**22)
        app.router.add_post("/v2/sandboxes", self._create)
        app.router.add_get("/v2/sandboxes", self._list)
        app.router.add_delete("/sandboxes/{id}", self._delete)
        app.router.add_post("/process.Process/Start", self._start)
        app.router.add_post("/process.Process/SendInput", self._send_input)
        server = web.AppRunner(app, shutdown_timeout=1)
        await server.setup()
        await web.TCPSite(server, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{server.addresses[0][1]}"
        self.environment = {"E2B_API_URL": url, "E2B_SANDBOX_URL": url, "E2B_API_KEY": self.key}
        try:
            yield self
        finally:
            await server.cleanup()

    @web.middleware
    async def _check_key(self, request, handler):
        if request.path.startswith("/process."):
            is_known = request.headers.get("X-Access-Token") == f"token-{request.headers['E2b-Sandbox-Id']}"
        else:
            is_known = request.headers.get("X-API-Key") == self.key
        return await handler(request) if is_known else _error(401, f"Bad key {request.headers.get('X-API-Key')}")

    async def _create(self, request):
        self.creations += 1
        if self.refusal:
            return _error(429, "Too many") if self.refusal == "rate limit" else _error(500, f"No luck for {self.key}")
        body = await request.json()
        box = await self.create(body["metadata"]["sandbox-lab"], body)
        return web.json_response(_described(box) | {"envdAccessToken": f"token-{box.id}"}, status=201)

    async def _list(self, request):
        label = dict(parse_qsl(request.query.get("metadata", ""))).get("sandbox-lab")
        return web.json_response([_described(box) for box in self.alive if label in (None, box.label)])

    async def _delete(self, request):
        box = self.boxes[request.match_info["id"]]
        if box.is_destroyed:
            return _error(404, "Not found")
        if self.fails_to_destroy():
            return _error(500, "Not now")
        await self.destroy(box)
        return web.Response(status=204)

    async def _start(self, request):
        box, asked = self.boxes[request.headers["E2b-Sandbox-Id"]], json.loads((await request.read())[5:])
        assert asked["stdin"]
        assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'root:').decode()}"
        await self.execute(box, [asked["process"]["cmd"], *asked["process"]["args"]])
        response = web.StreamResponse(headers={"Content-Type": "application/connect+json"})
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(_envelope({"event": {"start": {"pid": 7}}}))
            async for chunk in self.output(box):
                await response.write(_data("stdout", chunk))
            if not box.is_destroyed:  # The stream of a sandbox that dies just stops.
                await response.write(_data("stderr", box.streams.last_words().encode()))
                await response.write(_envelope({"event": {"end": {"exited": True}}}) + _envelope({}, TRAILER))
        return response

    async def _send_input(self, request):
        self.send(
            self.boxes[request.headers["E2b-Sandbox-Id"]], base64.b64decode((await request.json())["input"]["stdin"])
        )
        return web.json_response({})


def _described(box):
    return {
        **{"sandboxID": box.id, "templateID": "base", "clientID": "stand-in", "envdVersion": "0.12.0"},
        **{"startedAt": MOMENT, "endAt": MOMENT, "expiresAt": None, "pausedRetentionSeconds": None},
        **{"cpuCount": 2, "memoryMB": 512, "diskSizeMB": 512, "state": "running"},
        "metadata": {"sandbox-lab": box.label},
    }


def _error(status, message):
    return web.json_response({"code": status, "message": message}, status=status)


def _data(stream, chunk):
    return _envelope({"event": {"data": {stream: base64.b64encode(chunk).decode()}}})


def _envelope(message, flags=0):
    payload = json.dumps(message).encode()
    return struct.pack(">BL", flags, len(payload)) + payload
