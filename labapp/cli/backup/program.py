"""The database's side of a backup or a restore. It is a program of its own, so that the web user can run it.

`dump` prints the rows, and `load` reads them. `check` fails if PostgreSQL is in use, and prints whether it has tables.
"""

import json
import sys

import django
from django.db import Error, connection


def main(action: str) -> None:
    django.setup()
    # A pool may open a spare connection, which would pass for another client's.
    connection.settings_dict["OPTIONS"].pop("pool", None)
    from labapp.config.logs import without_secrets
    from labapp.operations.backup import dumping, loading, tables

    try:
        if action == "dump":
            sys.stdout.writelines(f"{line}\n" for line in dumping.dump())
        elif action == "load":
            loading.load(iter(sys.stdin))
        else:
            loading.check_is_unused()
            print(json.dumps(bool(tables.applied_migrations())))
    except tables.BackupError as error:
        sys.exit(str(error))
    except Error as error:
        sys.exit(without_secrets(f"The database could not be used: {error}".partition("\n")[0]))


if __name__ == "__main__":
    main(sys.argv[1])
