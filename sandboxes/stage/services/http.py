"""One HTTP request on one connection, read as it arrives."""

import asyncio
from dataclasses import dataclass, field
from http import HTTPStatus

import h11

KEPT_BODY_BYTES = 1024 * 1024
MAX_SHOWN_CHARS = 120
CHUNK_BYTES = 64 * 1024


@dataclass
class Request:
    """`method` is empty until its head has come, and stays so if the bytes are not HTTP."""

    method: str = ""
    target: str = ""
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)  # With their names in lower case.
    body: bytes = b""  # Its start, if it is longer than KEPT_BODY_BYTES.
    body_bytes: int = 0
    received_bytes: int = 0
    is_whole: bool = False
    is_broken: bool = False
    _parser: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))

    def receive(self, chunk: bytes, *, head_only: bool = False) -> bytes:
        """Parses the connection's next bytes, and returns the part of the body that they hold."""
        self.received_bytes += len(chunk)
        if self.is_broken:
            return b""
        if chunk:  # To the parser, no bytes would mean the end of the connection.
            self._parser.receive_data(chunk)
        body = bytearray()
        try:
            while not (self.is_whole or (head_only and self.method)):
                match self._parser.next_event():
                    case h11.Request() as head:
                        self.method, self.target = head.method.decode(), head.target.decode()
                        self.headers = list(head.headers)
                    case h11.Data() as part:
                        body += part.data
                    case h11.EndOfMessage():
                        self.is_whole = True
                    case _:
                        break
        except h11.RemoteProtocolError:
            self.is_broken = True
        self.body += body[: KEPT_BODY_BYTES - len(self.body)]
        self.body_bytes += len(body)
        return bytes(body)

    @property
    def unparsed(self) -> bytes:
        """What has come, but has not been read as a part of the request."""
        return self._parser.trailing_data[0]

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    def header(self, name: str) -> str:
        return dict(self.headers).get(name.encode(), b"").decode("latin-1")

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


async def read_chunk(reader: asyncio.StreamReader) -> bytes:
    """Returns nothing at the end of the connection, however it ended."""
    try:
        return await reader.read(CHUNK_BYTES)
    except ConnectionError:
        return b""


def encode_head(method: str, target: str, kept: list[tuple[bytes, bytes]], replaced: dict[str, str]) -> bytes:
    """A request's head, for passing on. Raises h11.LocalProtocolError."""
    new = {name.encode(): value.encode("latin-1") for name, value in (replaced | {"connection": "close"}).items()}
    headers = [*new.items(), *((name, value) for name, value in kept if name not in new)]
    return h11.Connection(h11.CLIENT).send(h11.Request(method=method, target=target, headers=headers))
