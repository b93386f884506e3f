import runpy

import pytest
from django.core import checks

from labapp.config import settings as module

PUBLIC = "https://lab.example.edu"
DEPLOYMENT = ("SECURE_", "SESSION_COOKIE_SECURE", "CSRF_", "SILENCED_", "MIDDLEWARE", "ALLOWED_HOSTS", "CONTENT_")


@pytest.fixture
def deploy(settings, monkeypatch):
    """Reads the settings again, with these variables."""

    def deploy(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        for name, value in runpy.run_path(module.__file__).items():
            if name.startswith(DEPLOYMENT):
                setattr(settings, name, value)

    return deploy


def complaints():
    found = checks.run_checks(include_deployment_checks=True, tags=[checks.Tags.security])
    return {complaint.id for complaint in found if not complaint.is_silenced()}


def test_djangos_deployment_check_is_clean_with_an_https_address(deploy, settings):
    assert {"security.W004", "security.W008", "security.W012"} <= complaints()
    deploy(LAB_PUBLIC_URL=PUBLIC)
    assert complaints() == set()
    assert settings.SILENCED_SYSTEM_CHECKS == ["security.W005", "security.W021"]


@pytest.mark.parametrize(("url", "is_believed"), [(PUBLIC, True), ("http://lab.example.edu", False), ("", False)])
def test_the_forwarded_scheme_is_believed_only_with_an_https_address(url, is_believed, deploy, client, db):
    deploy(LAB_PUBLIC_URL=url)
    headers = {"Host": "localhost", "X-Forwarded-Proto": "https", "X-Forwarded-Host": "elsewhere.test"}
    response = client.get("/accounts/login/", headers=headers)
    assert response.wsgi_request.is_secure() == ("Strict-Transport-Security" in response) == is_believed
    assert response.wsgi_request.get_host() == "localhost"


def test_only_what_the_proxy_marks_as_plain_is_redirected(deploy, client, db, broker):
    deploy(LAB_PUBLIC_URL=PUBLIC)
    assert client.get("/join/", headers={"Host": "localhost", "X-Forwarded-Proto": "http"}).url == f"{PUBLIC}/join/"
    unmarked = client.get("/healthz", headers={"Host": "localhost"})
    assert (unmarked.text, unmarked.wsgi_request.is_secure()) == ("ok\n", False)


def test_forms_may_leave_the_site_only_for_a_university(deploy, client, db):
    deploy(LAB_OIDC_ISSUER="https://login.example.edu", LAB_OIDC_CLIENT_ID="lab", LAB_OIDC_CLIENT_SECRET="secret")
    policy = client.get("/accounts/login/", headers={"Host": "localhost"})["Content-Security-Policy"]
    assert "form-action 'self' https:" in policy.split("; ")
