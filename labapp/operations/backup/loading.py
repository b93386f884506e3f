"""Builds a dump's tables as they were, fills them, and brings them up to date."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from labapp.operations.backup.tables import BackupError, MigrationKey, applied_migrations, tables_after
from labapp.runs.ending import end_runs
from labapp.runs.models import UNFINISHED, Heartbeat, Run

WAS_OPEN = "The lab was restored from a backup that was taken before this run had ended."
_OTHERS = """select count(*) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid() and usename is not null"""


def load(lines: Iterator[str]) -> None:
    """On SQLite, it is given a new file. On PostgreSQL, the tables are replaced in one transaction."""
    migrations = [(app, name) for app, name in json.loads(next(lines))["migrations"]]
    tables = tables_after(migrations, "this backup")
    with _in_place_of_the_old_tables() if connection.vendor == "postgresql" else nullcontext():
        _make_tables(migrations)
        _fill(tables, lines)
    call_command("migrate", interactive=False, verbosity=0)
    Heartbeat.living().update(alive_until=timezone.now())
    end_runs(Run.objects.filter(state__in=UNFINISHED), "lab_error", WAS_OPEN)


def check_is_unused() -> None:
    """Of PostgreSQL, whose site may be on other machines. Each of a site's programs keeps a connection."""
    with connection.cursor() as cursor:
        cursor.execute(_OTHERS)
        if cursor.fetchone()[0]:
            raise BackupError("The database is in use. Stop every web process, runner and other client of it first.")


@contextmanager
def _in_place_of_the_old_tables() -> Iterator[None]:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("set local idle_in_transaction_session_timeout = 0")
        check_is_unused()
        if migrations := applied_migrations():
            names = [*tables_after(migrations, "the database"), MigrationRecorder.Migration._meta.db_table]
            cursor.execute(f"drop table if exists {', '.join(map(connection.ops.quote_name, names))}")
        yield


def _make_tables(migrations: list[MigrationKey]) -> None:
    executor = MigrationExecutor(connection)
    executor.migrate(migrations, plan=[(executor.loader.graph.nodes[key], False) for key in migrations])


@transaction.atomic
def _fill(tables: Mapping[str, type[models.Model]], lines: Iterator[str]) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("set constraints all deferred")  # A migration that adds a key makes it immediate.
    loaded_rows, expected_rows = 0, None
    for part in map(json.loads, lines):
        if "table" in part:
            _insert(tables[part["table"]], part["columns"], part["rows"])
            loaded_rows += len(part["rows"])
        expected_rows = part.get("total_rows")
    if loaded_rows != expected_rows:
        raise BackupError("The backup is damaged: some of its rows are missing.")
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)


def _insert(model: type[models.Model], columns: list[str], rows: list[list[Any]]) -> None:
    """In SQL, since saving a model would set its `auto_now` fields anew."""
    database, by_column = connections["default"], {field.column: field for field in model._meta.concrete_fields}
    fields, quoted = [by_column[column] for column in columns], database.ops.quote_name
    values = [
        [field.get_db_prep_save(field.to_python(value), database) for field, value in zip(fields, row, strict=True)]
        for row in rows
    ]
    names, places = ", ".join(map(quoted, columns)), ", ".join(["%s"] * len(columns))
    with database.cursor() as cursor:
        cursor.executemany(f"insert into {quoted(model._meta.db_table)} ({names}) values ({places})", values)
