"""Reads every table as of one moment, and holds up no writer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.db import connection, models, transaction

from labapp.operations.backup.tables import BackupError, applied_migrations, tables_after

ROWS_PER_LINE = 200


def dump() -> Iterator[str]:
    """Raises BackupError."""
    with _snapshot():
        if not (migrations := applied_migrations()):
            raise BackupError("The database is empty: no site has run on it.")
        yield json.dumps({"migrations": migrations})
        total_rows = 0
        for model in tables_after(migrations, "this database").values():
            for part in _parts_of(model):
                total_rows += len(part["rows"])
                yield json.dumps(part, default=str)  # Django's own encoder would round times to milliseconds.
    yield json.dumps({"total_rows": total_rows})


@contextmanager
def _snapshot() -> Iterator[None]:
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("set transaction isolation level repeatable read, read only")
        yield


def _parts_of(model: type[models.Model]) -> Iterator[dict[str, Any]]:
    fields = model._meta.concrete_fields
    rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in fields)).iterator(ROWS_PER_LINE)
    while some := list(islice(rows, ROWS_PER_LINE)):
        yield {"table": model._meta.db_table, "columns": [field.column for field in fields], "rows": some}
