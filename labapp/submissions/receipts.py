"""Recognises a submission, and encrypts its response so that only a repeat from the same browser opens it."""

import hashlib
import json
from base64 import b64decode, b64encode, urlsafe_b64encode

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare, salted_hmac


class Receipt:
    """Its digest and its key both come from the form's random id and all that was sent, none of which is stored."""

    def __init__(self, request: HttpRequest, form_id: str) -> None:
        fields = sorted(field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken")
        files = []
        for name, file in request.FILES.items():
            files.append((name, hashlib.file_digest(file, "sha256").hexdigest()))  # type: ignore[arg-type]
            file.seek(0)  # type: ignore[union-attr]
        sent = json.dumps([form_id, request.get_full_path(), fields, files])
        secret = salted_hmac("submission", sent, algorithm="sha512").digest()
        self.digest, self._cipher = secret[:32].hex(), Fernet(urlsafe_b64encode(secret[32:]))
        self._cookies = request.COOKIES

    def encrypt(self, response: HttpResponse) -> str:
        """Signing in changes a browser's cookies, and a repeat may leave before or after the new ones arrive."""
        cookies_after = self._cookies | {name: cookie.value for name, cookie in response.cookies.items()}
        stored = {
            "senders": [_sender(self._cookies), _sender(cookies_after)],
            "status": response.status_code,
            "headers": dict(response.headers),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "content": b64encode(response.content).decode(),
        }
        return self._cipher.encrypt(json.dumps(stored).encode()).decode()

    def decrypt(self, encrypted: str) -> HttpResponse | None:
        """None for another browser, and for the same one once its user has signed out."""
        stored = json.loads(self._cipher.decrypt(encrypted))
        if not any(constant_time_compare(sender, _sender(self._cookies)) for sender in stored["senders"]):
            return None
        response = HttpResponse(b64decode(stored["content"]), status=stored["status"], headers=stored["headers"])
        for cookie in stored["cookies"]:
            response.cookies.load(cookie)
        return response


def _sender(cookies: dict[str, str]) -> str:
    return json.dumps([cookies.get(name, "") for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)])
