"""PostgreSQL on which writers take turns, as they do on SQLite.

The site's actions read, decide and write in one transaction, across runs, quotas, seats and grades. With one lock for
them all, each is as right here as there, and no two can deadlock. Reading takes no turn, and waits for none.
Nor do the runners' events, which are most of the writes: see `out_of_turn`.
"""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from labapp.config.transactions import TIME_LIMITS

TAKE_TURN = f"{TIME_LIMITS}; select pg_advisory_xact_lock(hashtext('sandbox-lab writer'))"
WRITES = ("INSERT", "UPDATE", "DELETE")


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._in_turn)

    def _in_turn(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        """A transaction that begins with SET TRANSACTION ... READ ONLY, as a backup does, is a reader."""
        if self.connection is None or self.connection.info.transaction_status != TransactionStatus.IDLE:
            return execute(sql, *arguments)
        start = str(sql).lstrip()[:80].upper()
        if self.autocommit and start.startswith(WRITES):
            with transaction.atomic(self.alias):
                return self._in_turn(execute, sql, *arguments)
        is_reader = start.startswith("SET TRANSACTION") and "READ ONLY" in start
        if not (self.autocommit or is_reader or sql == TIME_LIMITS):
            with self.wrap_database_errors:
                self.connection.execute(TAKE_TURN)
        return execute(sql, *arguments)
