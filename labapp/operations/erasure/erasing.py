"""Counts what a student has stored, and deletes it."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import replace

from django.db import transaction

from labapp.accounts.models import AccountLink, User
from labapp.accounts.sessions import sessions_of
from labapp.courses.models import Enrolment, RosterDraft, SeatLink
from labapp.courses.names import name_words
from labapp.coursework.models import Attempt, Work
from labapp.operations.erasure.person import Person
from labapp.postures.models import SavedPosture
from labapp.runs.ending import cancel_runs
from labapp.runs.models import UNFINISHED, Run, StoredEvent
from labapp.submissions.models import erase_responses

logger = logging.getLogger(__name__)

ROSTER_LISTS = ("students", "unreadable", "skipped")


class StillRunningError(Exception):
    """Their runs have been cancelled, and the runner has yet to end them."""


def counts(person: Person) -> dict[str, int]:
    users, seats = [person.user] if person.user else [], person.seats
    links = AccountLink.objects.filter(user__in=users).count() + SeatLink.objects.filter(seat__in=seats).count()
    return {
        "Seats": len(seats),
        "Runs": Run.objects.filter(owner__in=users).count(),
        "Events": StoredEvent.objects.filter(run__owner__in=users).count(),
        "Postures": SavedPosture.objects.filter(owner__in=users).count(),
        "Labs begun": Work.objects.filter(seat__in=seats).count(),
        "Answers": Attempt.objects.filter(work__seat__in=seats).count(),
        "Sessions": sessions_of(person.user).count() if person.user else 0,
        "One-time links": links,
        "Roster previews": len(list(_drafts_without(person))),
    }


def erase(person: Person, more_seats: list[Enrolment], by: User) -> None:
    """Raises StillRunningError."""
    if person.user:
        cancel_runs(Run.objects.filter(owner=person.user, state__in=UNFINISHED))
    with transaction.atomic():
        if person.user:
            _delete_account(person.user)
        whole = replace(person, seats=[*person.seats, *more_seats])
        Enrolment.objects.filter(pk__in=[seat.pk for seat in whole.seats], user=None).delete()
        for draft in _drafts_without(whole):
            RosterDraft.objects.filter(pk=draft.pk).update(roster=draft.roster)
        erase_responses()
    logger.info("User %d deleted a student's data", by.pk)


def _delete_account(user: User) -> None:
    account = User.objects.filter(pk=user.pk)
    list(account.select_for_update())  # No launch of theirs can be stored from here on.
    if user.runs.filter(state__in=UNFINISHED).exists():
        raise StillRunningError
    sessions_of(user).delete()
    account.delete()


def _drafts_without(person: Person) -> Iterator[RosterDraft]:
    """Each draft that names them, unsaved, less the rows that do."""
    marks = person.details | {seat.lti_subject for seat in person.seats if seat.lti_subject}
    details = (re.escape(json.dumps(detail, ensure_ascii=False)[1:-1]) for detail in marks)
    # A detail is a whole value, or a whole cell that a reason quotes.
    mention = re.compile(rf"[\"“](?:{'|'.join(details) or '(?!)'})[\"”]", re.IGNORECASE)
    names = {name_words(seat.name) for seat in person.seats} - {""}

    def is_theirs(row: dict[str, object]) -> bool:
        return bool(mention.search(_identity(row))) or ("reason" in row and name_words(str(row["name"])) in names)

    for draft in RosterDraft.objects.iterator(1):
        rows = {name: draft.roster[name] for name in ROSTER_LISTS}
        kept: dict[str, object] = {name: [row for row in rows[name] if not is_theirs(row)] for name in rows}
        if table := draft.roster.get("table"):  # The file's own cells, some of which may not have been read yet.
            read = {row["row"]: is_theirs(row) for name in ROSTER_LISTS for row in rows[name]}
            rows["table"] = table
            kept["table"] = table | {
                "rows": [
                    [number, cells]
                    for number, cells in table["rows"]
                    if not read.get(number, mention.search(json.dumps(cells, ensure_ascii=False)))
                ]
            }
        if kept != rows:
            draft.roster |= kept
            yield draft


def _identity(row: dict[str, object]) -> str:
    """A row that was read has a better mark than its name, which a classmate may share."""
    keys = ("name", "clues", "reason") if "reason" in row else ("login", "email", "student_id", "lti_subject")
    return json.dumps([row.get(key, "") for key in keys], ensure_ascii=False)
