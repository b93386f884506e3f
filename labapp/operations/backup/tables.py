"""The tables as they stood after some migrations, whatever the models say today."""

from collections.abc import Collection

from django.db import connection, models
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

MigrationKey = tuple[str, str]


class BackupError(Exception):
    """The message gives the cause and the way forward."""


def applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def tables_after(migrations: Collection[MigrationKey], holder: str) -> dict[str, type[models.Model]]:
    """By name. Raises BackupError, which calls whatever has these migrations `holder`."""
    loader = MigrationLoader(None)
    if any(key not in loader.graph.nodes for key in migrations):
        raise BackupError(f"A later version of Sandbox Lab made {holder}. Upgrade to that version first.")
    state = loader.project_state(list(migrations))
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}
