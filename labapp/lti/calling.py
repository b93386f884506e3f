"""Calls to a platform. Each goes to one of its registered origins, or is not made: safety rule 13."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import requests
from pydantic import ValidationError
from pylti1p3.exception import LtiServiceException
from pylti1p3.registration import Registration
from pylti1p3.service_connector import ServiceConnector

from labapp.lti.addresses import origin_of
from labapp.lti.keys import current_key
from labapp.lti.models import Platform
from sandboxes.events import printable

TIMEOUT_S = 10
_WORTH_WAITING = (408, 429)


class PlatformError(Exception):
    """A call failed. The message is for staff."""


class PlatformAway(PlatformError):
    """It is down or busy, so the same call may work later."""


class PlatformSession(requests.Session):
    """A redirect comes through `send` too, and so is held to the same origins."""

    def __init__(self, origins: Collection[str]) -> None:
        super().__init__()
        self._origins = origins

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if (origin := origin_of(request.url or "")) not in self._origins:
            raise PlatformError(
                f"The lab did not call {origin or 'a plain or malformed address'}, which is not registered for this "
                "learning system. An administrator can add an https address to it."
            )
        return super().send(request, **options | {"timeout": TIMEOUT_S})


class Connector(ServiceConnector):
    """Keeps its access tokens to itself. The library's cache would share them between two clients of one issuer."""

    def __init__(self, platform: Platform) -> None:
        super().__init__(registration_of(platform), PlatformSession(platform.origins))
        self._tokens: dict[str, str] = {}

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        return self._tokens.get(scope_key)

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self._tokens[scope_key] = access_token


def registration_of(platform: Platform) -> Registration:
    key = current_key()
    registration = Registration().set_issuer(platform.issuer).set_client_id(platform.client_id)
    registration.set_auth_login_url(platform.auth_url).set_auth_token_url(platform.token_url)
    registration.set_key_set_url(platform.keys_url).set_auth_audience(platform.audience)
    return registration.set_tool_private_key(key.private_pem).set_tool_public_key(key.public_pem)


@contextmanager
def failures_in_words() -> Iterator[None]:
    """Raises PlatformError for whatever goes wrong with the calls inside it."""
    try:
        yield
    except (LtiServiceException, requests.HTTPError) as error:
        raise _refusal(error.response) from error
    except (requests.JSONDecodeError, ValidationError, KeyError, TypeError) as error:
        raise PlatformError("The learning system's answer is not what LTI 1.3 specifies.") from error
    except requests.exceptions.SSLError as error:
        raise PlatformAway("The learning system's certificate could not be verified.") from error
    except requests.RequestException as error:
        raise PlatformAway("The learning system did not answer.") from error


def _refusal(response: Any) -> PlatformError:
    status = response.status_code
    kind = PlatformAway if status >= 500 or status in _WORTH_WAITING else PlatformError
    said = printable(" ".join(f"{response.reason} {response.text[:1000]}".split())[:200])
    return kind(f"The learning system answered {status}: {said}")
