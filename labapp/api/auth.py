"""Who is calling. A token is the only way in: a cookie would let another site's page call as its visitor."""

from django.http import HttpRequest
from django.utils import timezone
from ninja.errors import HttpError
from ninja.security import HttpBearer

from labapp.accounts.codes import digest_of
from labapp.accounts.models import User
from labapp.api.models import Token
from labapp.coursework.exams.sitting import running_exam


class ApiRequest(HttpRequest):
    """The type of the requests that have a token."""

    auth: User


class PersonalToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        found = Token.objects.select_related("user").filter(digest=digest_of(token), user__is_active=True).first()
        if not found:
            return None
        if running_exam(found.user):
            raise HttpError(403, "The API is shut to you while your exam runs.")
        if found.used_on != (today := timezone.now().date()):
            Token.objects.filter(pk=found.pk).update(used_on=today)
        return found.user
