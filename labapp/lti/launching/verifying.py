"""The two legs of LTI's sign-in, by the library, with what it leaves out: a nonce works once, and in one browser."""

import logging
from typing import Any

import jwt
from django.core.cache import cache
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from pydantic import ValidationError
from pylti1p3.contrib.django.cookie import DjangoCookieService
from pylti1p3.contrib.django.message_launch import DjangoMessageLaunch
from pylti1p3.contrib.django.oidc_login import DjangoOIDCLogin
from pylti1p3.contrib.django.request import DjangoRequest
from pylti1p3.deployment import Deployment as KnownDeployment
from pylti1p3.exception import LtiException, LtiKeyException
from pylti1p3.registration import Registration, TKeySet
from pylti1p3.session import SessionService
from pylti1p3.tool_config.abstract import ToolConfAbstract

from labapp.accounts.codes import digest_of
from labapp.accounts.links import full_url
from labapp.lti.calling import PlatformError, PlatformSession, failures_in_words, registration_of
from labapp.lti.launching.message import LaunchError, Message
from labapp.lti.models import Platform
from sandboxes.events import printable

logger = logging.getLogger(__name__)

NONCE_LIFE_S, KEYS_LIFE_S = 300, 600
MAX_DEPLOYMENTS = 200
AGAIN = "Open the link in your learning system again."
NOT_REGISTERED = "That learning system is not registered here, or sent this launch for another tool."
NO_COOKIE = f"This launch did not begin in this browser, or began over 5 minutes ago, or cookies are blocked. {AGAIN}"


class _OnePlatform(ToolConfAbstract[DjangoRequest]):
    def __init__(self, platform: Platform) -> None:
        self._registration = registration_of(platform)

    def find_registration_by_issuer(self, *args: Any, **kwargs: Any) -> Registration:
        return self._registration

    def find_deployment(self, *args: Any, **kwargs: Any) -> KnownDeployment:
        """Any, until the message is verified: see `_check_deployment`."""
        return KnownDeployment()

    find_registration_by_params, find_deployment_by_params = find_registration_by_issuer, find_deployment


class _Nonces(SessionService):
    """Keeps nothing but nonces, each with the mark of the frame that opened this window, if one did."""

    def __init__(self, request: DjangoRequest, frame: str = "") -> None:
        self.cookies, self.frame = DjangoCookieService(request), frame

    def save_nonce(self, nonce: str) -> None:
        cache.set(_nonce_key(nonce), self.frame, NONCE_LIFE_S)
        self.cookies.set_cookie(_nonce_key(nonce), "1", NONCE_LIFE_S)

    def check_nonce(self, nonce: str) -> bool:
        if not self.cookies.get_cookie(key := _nonce_key(nonce)):
            raise LaunchError(NO_COOKIE)
        self.frame = cache.get(key, "")
        if not cache.delete(key):
            raise LaunchError(f"This launch has been used already. {AGAIN}")
        return True

    def check_state_is_valid(self, state: str, id_token_hash: str) -> bool:
        """The library would take a message that it has seen before as proof of its own state."""
        if self.cookies.get_cookie(state) != state:
            raise LaunchError(NO_COOKIE)
        return True

    def save_launch_data(self, key: str, jwt_body: object) -> None:
        pass

    def set_state_valid(self, state: str, id_token_hash: str) -> None:
        pass


def _nonce_key(nonce: object) -> str:
    return f"nonce-{digest_of(ascii(nonce))[:32]}"


class _Launch(DjangoMessageLaunch):
    def __init__(self, request: HttpRequest, platform: Platform, nonces: _Nonces) -> None:
        super().__init__(request, _OnePlatform(platform), session_service=nonces)
        self._origins, self._kid = platform.origins, jwt.get_unverified_header(request.POST["id_token"]).get("kid")
        # A platform's clock may be a little ahead, which makes `iat` the future.
        self.set_jwt_verify_options({"verify_aud": False, "verify_iat": False, "require": ["exp"]})

    def fetch_public_key(self, key_set_url: str) -> TKeySet:
        """A class launches together. A key that is new is in no cached set, and so is fetched."""
        if not (keys := cache.get(name := f"lti.keys.{digest_of(ascii([key_set_url, self._kid]))}")):
            with failures_in_words():
                (response := PlatformSession(self._origins).get(key_set_url)).raise_for_status()
                keys = [key for key in response.json()["keys"] if "kid" in key and key["kid"] == self._kid]
            cache.set(name, keys, KEYS_LIFE_S)
        return {"keys": keys}


def find_platform(issuer: object, client_id: object) -> Platform:
    """A login need not name its client. Raises LaunchError."""
    found = [each for each in Platform.objects.all() if each.issuer == issuer and client_id in ("", each.client_id)]
    if len(found) != 1:
        raise LaunchError(NOT_REGISTERED)
    return found[0]


def begin(request: HttpRequest, platform: Platform, frame: str) -> HttpResponse:
    """Sends the browser to the platform, which sends it back with the message."""
    nonces = _Nonces(DjangoRequest(request), frame)
    tool: Any = _OnePlatform(platform)
    login = DjangoOIDCLogin(request, tool, session_service=nonces, cookie_service=nonces.cookies)  # type: ignore[arg-type]
    return login.redirect(full_url(request, reverse("lti-launch")))


def verify(request: HttpRequest) -> tuple[Platform, Message, str]:
    """With the mark of the frame that waits for it. Raises LaunchError."""
    if error := request.POST.get("error"):
        said = printable(request.POST.get("error_description") or error)
        raise LaunchError(f"Your learning system did not let the launch through. It said: “{said}”")
    platform, nonces = _sender(request.POST.get("id_token", "")), _Nonces(DjangoRequest(request))
    try:
        claims = _Launch(request, platform, nonces).get_launch_data()
        message = Message.model_validate(claims)
    except PlatformError as failure:
        raise LaunchError(f"The keys of {platform} could not be fetched. {failure}") from None
    except (LtiException, ValidationError, AttributeError) as failure:
        logger.warning("A launch from platform %d was refused: %s", platform.pk, _cause(failure))
        raise LaunchError(_cause(failure)) from None
    if message.target_link_uri and not message.target_link_uri.startswith(full_url(request, "/")):
        raise LaunchError("This launch is addressed to another site.")
    _check_deployment(platform, message.deployment_id)
    return platform, message, nonces.frame


def _sender(token: str) -> Platform:
    """Whose keys the token must fit. One with a second audience would be good at another tool too."""
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
    except jwt.InvalidTokenError:
        raise LaunchError(f"This is not a signed launch. {AGAIN}") from None
    audiences = aud if isinstance(aud := claims.get("aud"), list) else [aud]
    if len(audiences) != 1 or not audiences[0] or claims.get("azp", audiences[0]) != audiences[0]:
        raise LaunchError(NOT_REGISTERED)
    return find_platform(claims.get("iss"), audiences[0])


def _cause(failure: Exception) -> str:
    if isinstance(failure.__cause__, jwt.ExpiredSignatureError):
        return f"This launch has expired. {AGAIN} If that fails too, one of the two servers' clocks is wrong."
    if isinstance(failure, LtiKeyException) or isinstance(failure.__cause__, jwt.InvalidSignatureError):
        return "This launch is not signed with a key of the learning system that it names."
    if isinstance(failure, ValidationError):
        claim = str(failure.errors()[0]["loc"][0]).rpartition("/")[2]
        return f"This launch's “{claim}” is missing or cannot be used. The lab opens only from inside a course."
    return f"This launch is not one that LTI 1.3 allows: {printable(str(failure))}"


def _check_deployment(platform: Platform, key: str) -> None:
    """The first is the one that the administrator registered it for. Any other waits for them."""
    with transaction.atomic():
        deployment, count = platform.deployments.filter(key=key).first(), platform.deployments.count()
        if not deployment and count < MAX_DEPLOYMENTS:
            deployment = platform.deployments.create(key=key, is_allowed=not count)
    if not (deployment and deployment.is_allowed):
        raise LaunchError(f"The lab's administrator has yet to allow this installation in {platform}, {key}.")
