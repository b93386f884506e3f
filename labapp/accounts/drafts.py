"""Tells a page which sign-in it belongs to, so that the drafts which a browser keeps show to nobody else."""

from django.http import HttpRequest
from django.utils.crypto import salted_hmac


def sign_in_mark(request: HttpRequest) -> dict[str, str]:
    """It differs at each sign-in, even to one account, and gives away nothing of the session's key."""
    key = request.session.session_key if hasattr(request, "session") else None
    return {"sign_in_mark": salted_hmac("drafts", key, algorithm="sha256").hexdigest()[:16] if key else ""}
