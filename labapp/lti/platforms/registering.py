"""Dynamic registration. Each call goes to an origin that the administrator has seen and confirmed."""

from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from pydantic import BaseModel, Field

from labapp.accounts.links import full_url
from labapp.lti.addresses import origin_of
from labapp.lti.calling import PlatformError, PlatformSession, failures_in_words
from labapp.lti.models import Invitation, Platform
from labapp.lti.people import Detail, Key
from labapp.lti.platforms.forms import PlatformForm
from labapp.lti.scores.sending import SCORE_SCOPE

_SPEC = "https://purl.imsglobal.org/spec"
SCOPES = (SCORE_SCOPE, f"{_SPEC}/lti-nrps/scope/contextmembership.readonly")
# Where a lab can be picked: Canvas has the first two, and the rest have the third.
_PLACEMENTS = ("assignment_selection", "link_selection", "ContentArea")


class _Offer(BaseModel):
    type: str
    placements: list[str] = []


class _Product(BaseModel):
    product_family_code: Detail = ""
    messages_supported: list[_Offer | str] = []


class _Configuration(BaseModel):
    issuer: Key
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    authorization_server: str = ""
    product: _Product = Field(validation_alias=f"{_SPEC}/lti-platform-configuration")

    @property
    def origins(self) -> set[str]:
        urls = self.issuer, self.authorization_endpoint, self.token_endpoint, self.jwks_uri, self.registration_endpoint
        return set(map(origin_of, urls))


class _Installation(BaseModel):
    deployment_id: Key | None = None


class _Registered(BaseModel):
    client_id: Key
    tool: _Installation = Field(_Installation(), validation_alias=f"{_SPEC}/lti-tool-configuration")


def register(request: HttpRequest, invitation: Invitation, confirmed: list[str]) -> Platform | None:
    """None if its configuration names more than was `confirmed`. The invitation then has that. Raises PlatformError."""
    headers = {"Accept": "application/json"} | (
        {"Authorization": f"Bearer {invitation.token}"} if invitation.token else {}
    )
    with failures_in_words():
        (
            response := PlatformSession([invitation.origin]).get(invitation.configuration_url, headers=headers)
        ).raise_for_status()
        configuration = _Configuration.model_validate(response.json())
        if "" in configuration.origins:
            raise PlatformError("Its configuration has an address that is not https.")
        if not configuration.origins <= {invitation.origin, *confirmed}:
            invitation.issuer = configuration.issuer
            invitation.other_origins = sorted(configuration.origins - {invitation.origin})
            invitation.save(update_fields=["issuer", "other_origins"])
            return None
        session, tool = PlatformSession(configuration.origins), _tool(request, configuration)
        (response := session.post(configuration.registration_endpoint, json=tool, headers=headers)).raise_for_status()
        return _store(invitation, configuration, _Registered.model_validate(response.json()))


def _tool(request: HttpRequest, configuration: _Configuration) -> dict[str, Any]:
    login, launch, keys = (full_url(request, reverse(name)) for name in ("lti-login", "lti-launch", "lti-keys"))
    offers = [each for each in configuration.product.messages_supported if isinstance(each, _Offer)]
    places = [place for offer in offers if offer.type == "LtiDeepLinkingRequest" for place in offer.placements]
    picking = {"type": "LtiDeepLinkingRequest", "target_link_uri": launch, "label": "Sandbox Lab"}
    return {
        "application_type": "web",
        "client_name": "Sandbox Lab",
        "response_types": ["id_token"],
        "grant_types": ["implicit", "client_credentials"],
        "token_endpoint_auth_method": "private_key_jwt",
        "initiate_login_uri": login,
        "redirect_uris": [launch],
        "jwks_uri": keys,
        "scope": " ".join(SCOPES),
        f"{_SPEC}/lti-tool-configuration": {
            "domain": urlsplit(launch).netloc,
            "target_link_uri": launch,
            "description": "Labs on sandboxing an AI agent, graded from real runs.",
            "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
            "messages": [picking | {"placements": [each for each in places if each.endswith(_PLACEMENTS)]}],
            "https://canvas.instructure.com/lti/privacy_level": "public",
        },
    }


@transaction.atomic
def _store(invitation: Invitation, configuration: _Configuration, registered: _Registered) -> Platform:
    values = {
        "name": configuration.product.product_family_code.capitalize() or urlsplit(invitation.origin).netloc,
        "issuer": configuration.issuer,
        "client_id": registered.client_id,
        "auth_url": configuration.authorization_endpoint,
        "token_url": configuration.token_endpoint,
        "keys_url": configuration.jwks_uri,
        "audience": configuration.authorization_server,
        "other_urls": invitation.origin,
    }
    known = Platform.objects.filter(issuer=configuration.issuer, client_id=registered.client_id).first()
    if not (form := PlatformForm(values, instance=known)).is_valid():
        raise PlatformError(f"Its answer cannot be used: {form.errors.as_text()}")
    platform: Platform = form.save()
    if key := registered.tool.deployment_id:
        platform.deployments.update_or_create(key=key, defaults={"is_allowed": True})
    Invitation.objects.filter(pk=invitation.pk).update(is_done=True, token="")
    return platform
