"""Makes a reset link. It is a program of its own, so that the web user can run it.

Standard input has the username. Standard output gets the link's path, or nothing if there is no such account.
"""

import sys

import django


def main() -> None:
    django.setup()
    from labapp.accounts.links import issue_link
    from labapp.accounts.models import AccountLink, User

    if user := User.objects.filter(username__iexact=sys.stdin.read().strip(), is_active=True).first():
        print(issue_link(user, AccountLink.Purpose.RESET).get_absolute_url())


if __name__ == "__main__":
    main()
