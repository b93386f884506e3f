"""What the university's sign-in says about a person, as far as it can be trusted."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Identity(NamedTuple):
    """Each may be empty. `email` is never an address that the provider has not verified."""

    name: str
    login: str
    email: str

    @classmethod
    def from_claims(cls, received: Mapping[str, Any], login_claim: str) -> "Identity":
        """`received` has the claims of the `id_token` and of `userinfo`, as allauth stores them."""
        token, userinfo = received.get("id_token", {}), received.get("userinfo", {})
        claims = token | userinfo
        email = _verified_address(userinfo) or _verified_address(token)
        return cls(_text(claims.get("name"), 150), _text(claims.get(login_claim), 200), email)


def _verified_address(claims: Mapping[str, Any]) -> str:
    """The address, if the same set of claims vouches for it.

    Entra ID has no `email_verified`. Its `xms_edov` says that the owner of the address's domain is verified.
    """
    is_verified = str(claims.get("email_verified", claims.get("xms_edov"))).lower() in ("true", "1")
    return _text(claims.get("email"), 254).lower() if is_verified else ""


def _text(value: object, max_chars: int) -> str:
    """Dropped and not cut, since a part of one person's login may be the whole of another's."""
    text = str(value).strip() if isinstance(value, str | int) else ""
    return text if len(text) <= max_chars and "\0" not in text else ""
