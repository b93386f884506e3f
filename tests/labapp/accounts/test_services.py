import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from labapp.accounts.models import User
from labapp.config.services import mail_settings, university
from sandboxes.policy.posture import InputError

OIDC = {"LAB_OIDC_ISSUER": "https://login.example.edu/", "LAB_OIDC_CLIENT_ID": "a", "LAB_OIDC_CLIENT_SECRET": "$hush"}
MAIL = {"LAB_MAIL_URL": "smtp+tls://lab%40example.edu:hush%2F@mail.example.edu?from=lab+class@example.edu"}


@pytest.fixture
def read(monkeypatch):
    def read(environment, host="127.0.0.1"):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return mail_settings(host), university()

    return read


def test_both_are_off_until_set(read):
    assert read({}) == (None, None)
    mail, provider = read(OIDC | MAIL)
    assert tuple(map(mail.get, ("EMAIL_PORT", "EMAIL_HOST_USER", "EMAIL_HOST_PASSWORD", "DEFAULT_FROM_EMAIL"))) == (
        587,
        "lab@example.edu",
        "hush/",
        "lab+class@example.edu",
    )
    assert (provider.issuer, provider.client_secret) == ("https://login.example.edu", "$hush")
    assert "hush" not in str(provider)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LAB_OIDC_CLIENT_ID", ""),
        ("LAB_OIDC_TOKEN_AUTH", "private_key_jwt"),
        ("LAB_OIDC_ISSUER", "http://login.example.edu"),
        ("LAB_OIDC_ISSUER", "login.example.edu"),
        ("LAB_MAIL_URL", "smtp://lab:hush@mail.example.edu"),
        ("LAB_MAIL_URL", "smtp://lab:hush/@mail.example.edu?from=lab@example.edu"),
        ("LAB_MAIL_URL", "imap://lab:hush@mail.example.edu?from=lab@example.edu"),
    ],
)
def test_a_bad_setting_is_named_and_its_secret_is_not(read, name, value):
    with pytest.raises(InputError) as refusal:
        read(OIDC | MAIL | {name: value})
    assert list(refusal.value.problems) == [name]
    assert "hush" not in str(refusal.value)


def test_a_site_that_answers_to_any_name_mails_no_link(read):
    with pytest.raises(InputError, match="LAB_PUBLIC_URL"):
        read(MAIL, "0.0.0.0")
    assert read({"LAB_PUBLIC_URL": "https://lab.example.edu"}, "0.0.0.0")[0]


def test_an_older_password_works_and_is_hashed_anew_as_owasp_advises(db):
    user = User.objects.create(username="old", password=PBKDF2PasswordHasher().encode("secret", "salt", iterations=1))
    assert user.check_password("secret")
    user.refresh_from_db()
    assert user.password.startswith("argon2$argon2id$v=19$m=19456,t=2,p=1$")
    assert user.check_password("secret")
    assert not user.check_password("other")
