#!/usr/bin/env python3
"""Django's own commands, for development. `./lab up` is what runs the site."""

import os
import sys

NO_RUNSERVER = (
    "runserver would give a site with no Redis, runner or websockets, where nothing can be launched.\n"
    "Start the whole lab instead: sudo ./lab up"
)
NO_DJANGO = (
    "This Python lacks the lab's packages. `./lab --help` installs them; then run `.venv/bin/python manage.py`.\n"
    "To start the site: sudo ./lab up"
)


def main() -> None:
    if sys.argv[1:2] == ["runserver"]:
        sys.exit(NO_RUNSERVER)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labapp.config.settings")
    try:
        from django.core.management import execute_from_command_line
    except ModuleNotFoundError:
        sys.exit(NO_DJANGO)
    execute_from_command_line()


if __name__ == "__main__":
    main()
