"""Migrates the database and makes the demo course. It is a program of its own, so that the web user can run it.

Standard input has the demo passwords, as JSON. Standard output gets the users whose password is still that one.
"""

import json
import sys

import django
from django.contrib.auth import get_user_model
from django.core.management import call_command


def main() -> None:
    django.setup()
    from labapp.courses.demo import ensure_demo_accounts
    from labapp.coursework.assignments.demo import seed_demo_course

    passwords = json.load(sys.stdin)
    call_command("migrate", interactive=False, verbosity=0)
    ensure_demo_accounts(passwords)
    seed_demo_course()
    users = get_user_model().objects.filter(username__in=passwords)
    print(json.dumps([user.username for user in users if user.check_password(passwords[user.username])]))


if __name__ == "__main__":
    main()
