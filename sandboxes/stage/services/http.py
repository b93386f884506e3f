"""One HTTP request on one connection, bounded in size."""

import asyncio
from dataclasses import dataclass, field
from http import HTTPStatus

import h11

MAX_REQUEST_BYTES = 1024 * 1024
MAX_SHOWN_CHARS = 120
CHUNK_BYTES = 64 * 1024


@dataclass
class Request:
    """`method` is empty if `raw` was not a whole HTTP request."""

    raw: bytearray = field(default_factory=bytearray)
    method: str = ""
    target: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    trailing: bytes = b""  # What came after it, as in a tunnel that did not wait for its answer.

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    def __str__(self) -> str:
        return f"{self.method} {self.target}"[:MAX_SHOWN_CHARS]


@dataclass(frozen=True)
class Reply:
    body: str | bytes
    status: HTTPStatus = HTTPStatus.OK

    def encode(self) -> bytes:
        body = self.body.encode() if isinstance(self.body, str) else self.body
        head = f"HTTP/1.1 {self.status.value} {self.status.phrase}\r\nConnection: close\r\nContent-Length: {len(body)}"
        return f"{head}\r\n\r\n".encode() + body


async def read_request(reader: asyncio.StreamReader) -> Request:
    request, connection, head = Request(), h11.Connection(h11.SERVER), None
    try:
        while not isinstance(event := connection.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Request):
                head = event
            elif isinstance(event, h11.Data):
                request.body += event.data
            elif event is h11.NEED_DATA and len(request.raw) < MAX_REQUEST_BYTES:
                chunk = await reader.read(CHUNK_BYTES)
                request.raw += chunk
                connection.receive_data(chunk)
            else:
                return request
    except (h11.RemoteProtocolError, ConnectionError):
        return request
    assert head
    request.method, request.target = head.method.decode(), head.target.decode()
    request.headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
    request.trailing = connection.trailing_data[0]
    return request


def encode_request(method: str, target: str, headers: dict[str, str], body: bytes) -> bytes:
    """Raises h11.LocalProtocolError."""
    kept = {name: value for name, value in headers.items() if name != "transfer-encoding"}
    kept |= {"connection": "close", "content-length": str(len(body))}
    encoded = [(name.encode(), value.encode("latin-1")) for name, value in kept.items()]
    head = h11.Request(method=method, target=target, headers=encoded)
    return h11.Connection(h11.CLIENT).send(head) + body
