"""Mail, university sign-in and retention, as the environment sets them. `./lab up` checks them without Django.

No message here repeats a value, since two of them hold a secret.
"""

import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import environ

from labapp.config.stores import parsed
from sandboxes.policy.posture import InputError

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "::1", "[::1]"]
MAIL_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
MAIL_EXAMPLE = "smtp+tls://USER:PASSWORD@mail.example.edu?from=lab@example.edu"
OIDC_SETTINGS = ("LAB_OIDC_ISSUER", "LAB_OIDC_CLIENT_ID", "LAB_OIDC_CLIENT_SECRET")
TOKEN_AUTH_METHODS = ("client_secret_basic", "client_secret_post")
MAX_KEEP_DAYS = 36_500


@dataclass(frozen=True)
class University:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    login_claim: str
    token_auth_method: str = ""  # Empty leaves it to the provider's own list.

    @property
    def allauth_app(self) -> dict[str, object]:
        client = {"client_id": self.client_id, "secret": self.client_secret}
        return {"provider_id": "university", "name": self.name, "settings": {"server_url": self.issuer}, **client}


def mail_settings(listening_host: str) -> dict[str, Any] | None:
    """Django's settings for mail, by name. Raises InputError."""
    if not (url := _setting("LAB_MAIL_URL")):
        return None
    # As a query's value, the sender would lose its plus signs.
    scheme, sender = url.partition(":")[0].lower(), unquote(url.partition("?from=")[2])
    mail = parsed("LAB_MAIL_URL", environ.Env.email_url_config) if scheme in MAIL_PORTS else {}
    if not mail.get("EMAIL_HOST") or "@" not in sender or not sender.isprintable():
        raise InputError({"LAB_MAIL_URL": f"write it as {MAIL_EXAMPLE}, with smtp, smtp+tls or smtp+ssl"})
    # Such a site answers to any Host header, with which a stranger could point someone's reset link at themselves.
    if listening_host not in LOOPBACK_HOSTS and not _setting("LAB_PUBLIC_URL"):
        raise InputError({"LAB_MAIL_URL": "mailed links need the site's address; set LAB_PUBLIC_URL too"})
    given = {name: value for name, value in mail.items() if value and name.startswith("EMAIL_")}
    return {"EMAIL_PORT": MAIL_PORTS[scheme], "EMAIL_TIMEOUT": 10, "DEFAULT_FROM_EMAIL": sender} | given


def university() -> University | None:
    """Raises InputError."""
    issuer, client_id, client_secret = values = [_setting(name) for name in OIDC_SETTINGS]
    if not any(values):
        return None
    if missing := [name for name in OIDC_SETTINGS if not _setting(name)]:
        raise InputError(dict.fromkeys(missing, "is empty, and university sign-in needs it"))
    url = parsed("LAB_OIDC_ISSUER", urlsplit)
    if not (url.hostname and (url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK_HOSTS))):
        raise InputError({"LAB_OIDC_ISSUER": "must be an https address, such as https://login.example.edu"})
    if (token_auth_method := _setting("LAB_OIDC_TOKEN_AUTH")) not in ("", *TOKEN_AUTH_METHODS):
        raise InputError({"LAB_OIDC_TOKEN_AUTH": f"must be {' or '.join(TOKEN_AUTH_METHODS)}, or be left out"})
    return University(
        issuer.removesuffix("/.well-known/openid-configuration").rstrip("/"),
        client_id,
        client_secret,
        name=_setting("LAB_OIDC_NAME") or "your university",
        login_claim=_setting("LAB_OIDC_LOGIN_CLAIM") or "preferred_username",
        token_auth_method=token_auth_method,
    )


def keep_events_days() -> int | None:
    """None keeps them for ever. Raises InputError."""
    if not (days := _setting("LAB_KEEP_EVENTS_DAYS")):
        return None
    if not (re.fullmatch("[0-9]{1,5}", days) and 1 <= int(days) <= MAX_KEEP_DAYS):
        reason = f"must be a whole number of days from 1 to {MAX_KEEP_DAYS}; leave it out to keep all events"
        raise InputError({"LAB_KEEP_EVENTS_DAYS": reason})
    return int(days)


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
