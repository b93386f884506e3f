"""Keeps a number that no row can have as its id from reaching the database, whose driver would raise."""

from collections.abc import Mapping

from django.db.models import BigIntegerField
from django.http import Http404, HttpRequest
from django.utils.deprecation import MiddlewareMixin


class RefuseImpossibleIds(MiddlewareMixin):
    """Answers 404 for any route with such a number. Django guards a lookup by `pk`, but not one by a foreign key."""

    # Django then runs all the middleware around it in one crossing to a thread, and not in two crossings each.
    async_capable = False

    def process_view(self, request: HttpRequest, view: object, args: object, kwargs: Mapping[str, object]) -> None:
        if any(isinstance(value, int) and value > BigIntegerField.MAX_BIGINT for value in kwargs.values()):
            raise Http404
