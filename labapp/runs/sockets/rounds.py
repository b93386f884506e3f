"""One look at the database for all of a process's event sockets, in a few queries however many they are.

It finds what no message tells: a lost last message, a session that has ended, a run that may no longer be seen.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from channels.db import database_sync_to_async
from django.db import Error
from django.db.models import OuterRef, Subquery

from labapp.accounts.models import User
from labapp.accounts.sessions import still_signed_in
from labapp.runs.access import visible_runs
from labapp.runs.models import Run, State, StoredEvent

logger = logging.getLogger(__name__)

EVERY_S = 3
IN_FLIGHT_SHARE = 0.2


class Head(NamedTuple):
    """How far a run has got. It is read in one statement, so a finished run's last number is final."""

    owner_id: int | None
    is_finished: bool
    last_seq: int


class Watcher(Protocol):
    scope: Mapping[str, Any]
    cursors: dict[int, int]

    def review(self, heads: Mapping[int, Head] | None) -> None:
        """Is given the runs that it may still see, or None if its session has ended."""


_watchers: set[Watcher] = set()
_rounds: list[asyncio.Task[None]] = []


@contextmanager
def joined(watcher: Watcher) -> Iterator[None]:
    if not _watchers:
        _rounds.append(asyncio.create_task(_go_round()))
    _watchers.add(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)
        if not _watchers:
            _rounds.pop().cancel()


def heads_of(run_ids: Collection[int]) -> dict[int, Head]:
    last_seq = StoredEvent.objects.filter(run=OuterRef("pk")).order_by("-seq").values("seq")[:1]
    rows = Run.objects.filter(pk__in=run_ids).order_by().values_list("pk", "owner", "state", Subquery(last_seq))
    return {pk: Head(owner, state == State.FINISHED, seq or 0) for pk, owner, state, seq in rows}


async def _go_round() -> None:
    while True:
        await asyncio.sleep(EVERY_S * (1 - IN_FLIGHT_SHARE))
        watchers = list(_watchers)
        asked = [(watcher.scope, set(watcher.cursors)) for watcher in watchers]
        try:
            answers = await database_sync_to_async(_look)(asked)
        except Error as error:
            logger.warning("Could not check the open sockets, and will try again: %s", error)
            continue
        # What was just stored is still being announced. A socket that hears it needs no query of its own.
        await asyncio.sleep(EVERY_S * IN_FLIGHT_SHARE)
        for watcher, heads in zip(watchers, answers, strict=True):
            watcher.review(heads)


def _look(asked: Sequence[tuple[Mapping[str, Any], set[int]]]) -> list[dict[int, Head] | None]:
    by_user: dict[User, set[int]] = defaultdict(set)
    for scope, run_ids in asked:
        by_user[scope["user"]] |= run_ids
    heads = heads_of(set().union(*by_user.values()))
    seen = {user: seen_by(user, {pk: heads[pk] for pk in run_ids if pk in heads}) for user, run_ids in by_user.items()}
    scopes = [scope for scope, _ in asked]
    return [
        seen[scope["user"]] if is_in else None for scope, is_in in zip(scopes, still_signed_in(scopes), strict=True)
    ]


def seen_by(user: User, heads: dict[int, Head]) -> dict[int, Head]:
    """The full rule is slow to build, so it is asked only about someone else's runs."""
    others = {pk for pk, head in heads.items() if head.owner_id not in (user.pk, None)}
    if others:
        others -= set(visible_runs(user).filter(pk__in=others).values_list("pk", flat=True))
    return {pk: head for pk, head in heads.items() if pk not in others}
