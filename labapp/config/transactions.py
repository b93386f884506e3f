"""Transactions that do not wait for the writers' turn on PostgreSQL. `postgres/base.py` says why all others do."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

# A process that freezes in a transaction is cut off before those that wait give up, and well within a run's lease.
TIME_LIMITS = "set local idle_in_transaction_session_timeout = '10s'; set local lock_timeout = '20s'"


@contextmanager
def out_of_turn() -> Iterator[None]:
    """A transaction that must lock one row, first, and so can deadlock with no other."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(TIME_LIMITS)
        yield
