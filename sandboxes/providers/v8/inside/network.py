"""Sends Python's web requests through Deno's `fetch`, and its lookups through Deno's resolver.

Left alone, Pyodide makes up an address for every name, and nothing would really be tried.
"""

import email.message
import io
import socket
import urllib.request
from typing import Any
from urllib.error import URLError
from urllib.response import addinfourl

from pyodide.ffi import JsException, run_sync, to_js

_numeric_getaddrinfo = socket.getaddrinfo


def install(lookup: Any) -> None:
    def getaddrinfo(host: str, port: int, *options: int, **named: int) -> list[Any]:
        return _numeric_getaddrinfo(gethostbyname(host), port, *options, **named)

    def gethostbyname(host: str) -> str:
        try:
            return str(run_sync(lookup(host, 4)).address)
        except JsException as error:
            raise socket.gaierror(socket.EAI_FAIL, error.message) from None

    vars(socket).update(getaddrinfo=getaddrinfo, gethostbyname=gethostbyname)
    urllib.request.HTTPHandler.http_open = _fetch  # type: ignore[assignment, method-assign]


def _fetch(_: object, request: urllib.request.Request) -> addinfourl:
    """Deno follows the proxy's variables itself, and urllib follows redirects."""
    import js

    body = request.data.read() if hasattr(request.data, "read") else request.data  # type: ignore[union-attr]
    options = {"method": request.get_method(), "headers": request.header_items(), "body": body, "redirect": "manual"}
    if isinstance(request.timeout, int | float):
        options["signal"] = js.AbortSignal.timeout(round(request.timeout * 1000))
    try:
        reply = run_sync(js.fetch(request.full_url, to_js(options)))
        content = run_sync(reply.bytes()).to_bytes()
    except JsException as error:
        raise URLError(getattr(getattr(error, "cause", None), "message", error.message)) from None
    headers = email.message.Message()
    for name, value in reply.headers.entries():
        headers[name] = value
    response = addinfourl(io.BytesIO(content), headers, request.full_url, reply.status)
    vars(response).update(msg=reply.statusText, reason=reply.statusText)
    return response
