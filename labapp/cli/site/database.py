"""Migrates the database and makes the first accounts. It is a program of its own, so that the web user can run it.

Standard input has the demo passwords, as JSON. Standard output gets whether each open account still has its own.
With `--links`, it reads nothing, and prints the path of a one-time link for each account that it made.
"""

import json
import sys

import django
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import connection, transaction

from labapp.cli.site.folder import DEMO_USERS
from labapp.config.schema import NEWER_SCHEMA, Schema, compare_schema

SET_UP_LOCK = 0x4C4142


def main() -> None:
    django.setup()
    _wait_for_turn()
    if connection.vendor == "postgresql" and compare_schema() is Schema.NEWER:
        sys.exit(NEWER_SCHEMA)
    call_command("migrate", interactive=False, verbosity=0)
    print(json.dumps(_first_links() if "--links" in sys.argv else _demo_accounts(json.load(sys.stdin))))


def _wait_for_turn() -> None:
    """The lock ends with this process. On SQLite, the claim on the data folder does the same job."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("select pg_advisory_lock(%s)", [SET_UP_LOCK])


def _demo_accounts(passwords: dict[str, str]) -> dict[str, bool]:
    from labapp.courses.demo import ensure_demo_accounts
    from labapp.coursework.assignments.demo import seed_demo_course

    ensure_demo_accounts(passwords)
    seed_demo_course()
    users = get_user_model().objects.filter(username__in=passwords, is_active=True)
    return {user.username: user.check_password(passwords[user.username]) for user in users}


@transaction.atomic
def _first_links() -> dict[str, str]:
    """A log may be kept and copied, so it gets links that expire, and no password."""
    from labapp.accounts.links import issue_link
    from labapp.accounts.models import AccountLink, User
    from labapp.courses.demo import ensure_demo_accounts

    if User.objects.exists():
        return {}
    ensure_demo_accounts(dict.fromkeys(DEMO_USERS))
    users = User.objects.order_by("pk")
    return {user.username: issue_link(user, AccountLink.Purpose.RESET).get_absolute_url() for user in users}


if __name__ == "__main__":
    main()
