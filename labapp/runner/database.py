"""The runner's way to the database: one thread, with one connection, off the event loop."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import Error, connection

P = ParamSpec("P")
T = TypeVar("T")


async def in_database(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    def attempt() -> T:
        try:
            return work(*args, **kwargs)
        except Error:
            connection.close()  # It may be broken. The next call opens another.
            raise

    return await sync_to_async(attempt)()
