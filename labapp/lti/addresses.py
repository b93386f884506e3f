"""Which addresses the lab can call."""

from urllib.parse import urlsplit

from labapp.config.services import LOOPBACK_HOSTS

MAX_URL_CHARS = 2000
_USUAL_PORTS = {"https": 443, "http": 80}


def origin_of(url: str) -> str:
    """As in `https://lms.example.edu`. Empty for anything but https, and plain http on loopback."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return ""
    is_safe = parts.scheme == "https" or (parts.scheme == "http" and host in LOOPBACK_HOSTS)
    # Parsers disagree over the host of an address that has a user or a backslash in it.
    is_plain = host.isascii() and all(char.isalnum() or char in ".-:[]" for char in parts.netloc)
    if not (host and is_safe and is_plain and url.isprintable() and len(url) <= MAX_URL_CHARS):
        return ""
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + (f":{port}" if port not in (None, _USUAL_PORTS[parts.scheme]) else "")
