"""The database and Redis that several machines share, as the environment names them. It needs no Django set up.

No message here repeats a value, since each holds a password.
"""

import os
import ssl
import stat
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote

import environ
from redis.connection import parse_url as parse_redis_url

from sandboxes.policy.posture import InputError

Parts = TypeVar("Parts")

POSTGRES_SCHEMES = ("postgres", "postgresql", "psql", "pgsql")
POSTGRES_EXAMPLE = "postgres://USER:PASSWORD@HOST:5432/NAME"
REDIS_EXAMPLE = "redis://:PASSWORD@HOST:6379/0"
ESCAPING = "in a password, write / as %2F, ? as %3F and # as %23"

SQLITE_OPTIONS = {
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    "transaction_mode": "IMMEDIATE",
    "timeout": 20,
}
# A machine that vanishes closes no connection. Without these, its peers would wait, and its locks hold, for hours.
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 2,
    "tcp_user_timeout": 20_000,
    "options": "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=2",
}
# For each process. PostgreSQL allows 100 in all, unless it is told otherwise.
POSTGRES_POOL = {"min_size": 1, "max_size": 14, "timeout": 10}


def uses_postgres() -> bool:
    return _setting("DATABASE_URL").partition(":")[0].lower() in POSTGRES_SCHEMES


def database_settings(data_dir: Path) -> dict[str, Any]:
    """Django's entry for the database. Raises InputError."""
    if uses_postgres():
        entry = postgres_settings()
        return entry | {"OPTIONS": entry["OPTIONS"] | {"pool": POSTGRES_POOL}}
    url = _setting("DATABASE_URL")
    if url and not url.startswith("sqlite:"):
        raise InputError({"DATABASE_URL": f"write it as {POSTGRES_EXAMPLE}, or leave it out for SQLite"})
    name = environ.Env.db_url_config(url)["NAME"] if url else data_dir / "web" / "lab.sqlite3"
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "OPTIONS": SQLITE_OPTIONS}


def postgres_settings() -> dict[str, Any]:
    """Django's entry for one connection. Raises InputError."""
    if not uses_postgres():
        raise InputError({"DATABASE_URL": f"must name the lab's PostgreSQL database, as {POSTGRES_EXAMPLE}"})
    entry: dict[str, Any] = parsed("DATABASE_URL", partial(environ.Env.db_url_config, engine="labapp.config.postgres"))
    if not entry["NAME"] or "@" in entry["NAME"]:
        raise InputError({"DATABASE_URL": f"names no database; write it as {POSTGRES_EXAMPLE}, and {ESCAPING}"})
    options = POSTGRES_OPTIONS | entry.get("OPTIONS", {})
    return entry | {"HOST": unquote(entry["HOST"]), "CONN_HEALTH_CHECKS": True, "OPTIONS": options}


def redis_url() -> str:
    """Raises InputError."""
    if not _setting("LAB_REDIS_URL").startswith(("redis://", "rediss://")):
        raise InputError({"LAB_REDIS_URL": f"must name the lab's Redis, as {REDIS_EXAMPLE}"})
    if not parsed("LAB_REDIS_URL", parse_redis_url).get("password"):
        raise InputError({"LAB_REDIS_URL": "has no password, and whoever can write to Redis can type in any terminal"})
    if ca_file := redis_ca_file():
        _check_ca_file(ca_file)
    return verifying(_setting("LAB_REDIS_URL"))


def parsed(name: str, parse: Callable[[str], Parts]) -> Parts:
    """The parts of the address in this variable. Raises InputError, since a parser's own error quotes the password."""
    try:
        return parse(_setting(name))
    except ValueError:
        raise InputError({name: f"is not an address; {ESCAPING}"}) from None


def verifying(url: str) -> str:
    """A Redis address under which every client checks a TLS server's certificate, unless it says otherwise itself.

    Celery's client checks nothing by default. Each client reads this option from the address, so they all agree.
    """
    address, _, query = url.partition("?")
    if not address.startswith("rediss://") or "ssl_cert_reqs" in dict(parse_qsl(query)):
        return url
    return f"{address}?{query}{'&' if query else ''}ssl_cert_reqs=required"


def redis_ca_file() -> Path | None:
    """The certificate of a private authority, if the address names one."""
    name = dict(parse_qsl(_setting("LAB_REDIS_URL").partition("?")[2])).get("ssl_ca_certs")
    return Path(name) if name else None


def _check_ca_file(path: Path) -> None:
    if not path.is_absolute():
        raise InputError({"LAB_REDIS_URL": "its ssl_ca_certs must be a whole path, such as /etc/ssl/redis-ca.pem"})
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError({"LAB_REDIS_URL": f"its ssl_ca_certs cannot be used: {reason}"}) from None
    if os.geteuid() == 0 and not path.stat().st_mode & stat.S_IROTH:
        raise InputError({"LAB_REDIS_URL": "the web user cannot read its ssl_ca_certs; open that file with chmod o+r"})


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
