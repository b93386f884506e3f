"""Whether the database's schema is this version's. The machines of one lab are not all upgraded at one moment."""

from enum import Enum, auto
from functools import cache

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

NEWER_SCHEMA = "A later version of Sandbox Lab has prepared this database. Upgrade this machine to that version."


class Schema(Enum):
    OLDER = auto()
    SAME = auto()
    NEWER = auto()


def compare_schema() -> Schema:
    known, applied = _known_migrations(), set(MigrationRecorder(connection).applied_migrations())
    if applied - known:
        return Schema.NEWER
    return Schema.OLDER if known - applied else Schema.SAME


@cache
def _known_migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).disk_migrations)
