import pytest
from django.test import Client

from labapp.api.models import Token


class Caller(Client):
    def __init__(self, user):
        self.secret = Token.issue(user, "tests") if user else "sbl_unknown"
        super().__init__(headers={"Authorization": f"Bearer {self.secret}"}, enforce_csrf_checks=True)

    def __call__(self, method, path, body=None):
        send = getattr(self, method)
        return send(f"/api/v1{path}") if body is None else send(f"/api/v1{path}", body, "application/json")


@pytest.fixture
def caller(db, broker):
    return Caller
