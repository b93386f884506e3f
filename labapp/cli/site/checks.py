"""Refuses a bad setting before anything starts, and not in a program's log."""

import os
import ssl
import time
from collections.abc import Callable

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from labapp.cli.console import CommandError, progress
from labapp.config import stores
from labapp.config.services import keep_events_days, mail_settings, university
from labapp.courses.limits import default_limits
from labapp.runner.providers import offered_names, pool_budget_mb
from labapp.terminals import capacity
from sandboxes.model.settings import read_model_settings
from sandboxes.policy.posture import InputError

MIN_SECRET_KEY_LENGTH = 32
ANSWER_WAIT_S = 30
RETRY_S = 0.5
# One machine writes a lease or a heartbeat by its own clock, and another judges it. A heartbeat has 12 s to spare.
MAX_CLOCK_GAP_S = 5
LIMIT_AND_CLOCK = "select current_setting('max_connections')::int, extract(epoch from clock_timestamp())::float"


class _NoAnswer(Exception):
    """The server may only be starting."""


def check_web_settings(listening_host: str) -> None:
    default_limits()
    mail_settings(listening_host)
    university()
    keep_events_days()


def check_runner_settings() -> None:
    offered_names()
    pool_budget_mb()
    read_model_settings()
    default_limits()
    capacity.for_one_runner()


def check_secret_key() -> None:
    if len(os.environ.get("LAB_SECRET_KEY", "")) < MIN_SECRET_KEY_LENGTH:
        reason = f"needs {MIN_SECRET_KEY_LENGTH} characters or more, the same for every web process"
        raise InputError({"LAB_SECRET_KEY": f"{reason}; make one with: openssl rand -hex 32"})


def check_all(*checks: Callable[[], object]) -> None:
    """Names every bad setting at once."""
    problems: dict[str, str] = {}
    for check in checks:
        try:
            check()
        except InputError as error:
            problems |= error.problems
    if problems:
        raise InputError(problems)


def reach_postgres(connections: int = 1) -> None:
    _until_answered("The database at DATABASE_URL", lambda: _ask_postgres(connections))


def reach_redis() -> None:
    _until_answered("Redis at LAB_REDIS_URL", _ask_redis)


def _until_answered(server: str, ask: Callable[[], None]) -> None:
    deadline, has_said_so = time.monotonic() + ANSWER_WAIT_S, False
    while True:
        try:
            return ask()
        except _NoAnswer as cause:
            if time.monotonic() > deadline:
                raise CommandError(f"{server} did not answer in {ANSWER_WAIT_S} s: {cause}") from None
            if not has_said_so:
                progress(f"{server} does not answer yet. Waiting up to {ANSWER_WAIT_S} s: {cause}")
            has_said_so = True
        time.sleep(RETRY_S)


def _ask_postgres(connections: int) -> None:
    entry = stores.postgres_settings()
    names = {"dbname": "NAME", "user": "USER", "password": "PASSWORD", "host": "HOST", "port": "PORT"}
    try:
        target = psycopg.conninfo.make_conninfo("", **{key: entry[name] or None for key, name in names.items()})
        target = psycopg.conninfo.make_conninfo(target, **entry["OPTIONS"])
        if psycopg.pq.PGconn.ping(target.encode()) in (psycopg.pq.Ping.NO_RESPONSE, psycopg.pq.Ping.REJECT):
            raise _NoAnswer(f"nothing takes connections at {entry['HOST'] or 'its socket'}:{entry['PORT'] or 5432}")
        with psycopg.connect(target) as connection:
            encoding = connection.info.parameter_status("server_encoding")
            asked_at = time.time()
            [(allowed, clock_s)] = connection.execute(LIMIT_AND_CLOCK)
            _check_clock(clock_s, asked_at, time.time())
    except psycopg.Error as error:
        raise InputError({"DATABASE_URL": str(error).partition("\n")[0]}) from None
    if encoding != "UTF8":
        raise InputError({"DATABASE_URL": f"its encoding is {encoding}; make it with: createdb -E UTF8 -T template0"})
    if connections > allowed:
        reason = f"that many need {connections} connections, and the database's max_connections is {allowed}"
        raise InputError({"workers": reason})


def _check_clock(database_s: float, asked_at: float, answered_at: float) -> None:
    if not asked_at - MAX_CLOCK_GAP_S < database_s < answered_at + MAX_CLOCK_GAP_S:
        gap = f"{abs(answered_at - database_s):.0f} s {'ahead of' if answered_at > database_s else 'behind'}"
        raise CommandError(f"This machine's clock is {gap} the database's. Keep both set by NTP, then try again.")


def _ask_redis() -> None:
    patience = {"socket_timeout": 5, "socket_connect_timeout": 5, "retry": Retry(NoBackoff(), 0)}
    try:
        with redis.Redis.from_url(stores.redis_url(), **patience) as client:
            client.ping()
    except redis.AuthenticationError:
        raise InputError({"LAB_REDIS_URL": "Redis refused its password"}) from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
            reason = f"Redis's certificate was refused: {cause.verify_message.rstrip('.')}"
            advice = "Use the host name that it holds, and name a private authority with ?ssl_ca_certs=/PATH/ca.pem"
            raise InputError({"LAB_REDIS_URL": f"{reason}. {advice}"}) from None
        raise _NoAnswer(error) from None
    except (redis.RedisError, ValueError, TypeError) as error:
        raise InputError({"LAB_REDIS_URL": f"it cannot be used: {error}"}) from None
