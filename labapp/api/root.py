"""The API's routers, and the one shape of its refusals."""

from collections.abc import Mapping

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError

from labapp.api.auth import PersonalToken
from labapp.api.routes import assignments, courses, grades, labs, launches, postures, runs, scenarios
from labapp.api.values import Refusal, StorableJson
from sandboxes.policy.posture import InputError

api = NinjaAPI(
    title="Sandbox Lab",
    version="1",
    description="Make a token on your [account's page](/accounts/tokens/), and send it as `Authorization: Bearer`.",
    urls_namespace="api",
    auth=PersonalToken(),
    parser=StorableJson(),
    docs=Swagger({"validatorUrl": None}),  # Or the page would send the schema's address to another host.
)
for module in (courses, launches, runs, postures, scenarios, labs, assignments, grades):
    api.add_router("", module.router)


def _refuse(request: HttpRequest, status: int, detail: str, problems: Mapping[str, str] | None = None) -> HttpResponse:
    return api.create_response(request, Refusal(detail=detail, problems=dict(problems or {})), status=status)


@api.exception_handler(InputError)
def _bad_input(request: HttpRequest, error: InputError) -> HttpResponse:
    return _refuse(request, 400, str(error), error.problems)


@api.exception_handler(ValidationError)
def _bad_shape(request: HttpRequest, error: ValidationError) -> HttpResponse:
    """A body's place begins with `body` and the handler's name for it."""
    places = ((fault["loc"][2 if fault["loc"][0] == "body" else 1 :], fault["msg"]) for fault in error.errors)
    return _bad_input(request, InputError({".".join(map(str, place)) or "body": why for place, why in places}))


@api.exception_handler(RequestDataTooBig)
def _too_large(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _bad_input(request, InputError({"body": f"it is over {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB"}))


@api.exception_handler(HttpError)
def _refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    return _refuse(request, error.status_code, f"{error}: {error.__cause__}" if error.__cause__ else str(error))


@api.exception_handler(AuthenticationError)
def _no_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = _refuse(request, 401, "Send a token that has not been revoked, as `Authorization: Bearer TOKEN`.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def _not_allowed(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return _refuse(request, 403, str(error))


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return _refuse(request, 404, "There is no such thing, or it is not open to you.")
