import json
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.lti.addresses import origin_of
from labapp.lti.keys import current_key
from labapp.lti.models import Invitation, Platform, SigningKey
from labapp.operations.backup.dumping import dump
from tests.lti_platform import SPEC


@pytest.fixture
def administrator(db, client):
    client.force_login(User.objects.create(username="administrator", is_staff=True))
    return client


@pytest.fixture
def address(administrator, stranger_platform):
    return f"{administrator.post(reverse('platforms')).context['address']}?{stranger_platform.registration_query}"


def confirm(administrator, **data):
    return administrator.post(reverse("decide-platform", args=[Invitation.objects.get().pk]), data, follow=True)


def test_nothing_is_fetched_until_the_administrator_confirms_and_the_address_works_once(
    administrator, stranger_platform, address
):
    assert Client().get(address).status_code == 202
    assert f"{stranger_platform.url} asks to be registered" in administrator.get(reverse("platforms")).text
    assert Client().get(address.replace("configuration&", "other&")).status_code == 404
    assert stranger_platform.asked == []
    assert "Campus is registered" in confirm(administrator, confirm="").text
    assert "decided already" in confirm(administrator, confirm="").text
    assert stranger_platform.asked == ["/configuration", "/registrations"]
    assert "The lab is registered" in Client().get(address).text
    [picking] = stranger_platform.tool[f"{SPEC}/lti-tool-configuration"]["messages"]
    assert picking["placements"] == ["assignment_selection"]
    assert (Platform.objects.get().origins, Invitation.objects.get().token) == ({stranger_platform.url}, "")


def test_an_issuer_that_is_not_where_it_was_asked_is_confirmed_by_itself(administrator, stranger_platform, address):
    stranger_platform.issuer = "https://vendor.lab.test"
    Client().get(address)
    assert "its issuer is <b>https://vendor.lab.test" in confirm(administrator, confirm="").text
    assert stranger_platform.tool is None
    confirm(administrator, confirm="", origin="https://vendor.lab.test")
    assert Platform.objects.get().issuer == "https://vendor.lab.test"


@pytest.mark.parametrize("end", ["declined", "expired", "demoted"])
def test_an_address_ends(administrator, address, end):
    assert Client().get(address).status_code == 202
    if end == "declined":
        confirm(administrator)
    Invitation.objects.update(**{"expires_at": timezone.now()} if end == "expired" else {"is_done": False})
    User.objects.update(is_staff=end != "demoted")
    assert Client().get(address).status_code == 404


def test_a_platform_that_is_down_is_said_to_be_and_can_be_confirmed_later(administrator, stranger_platform, address):
    Client().get(address)
    stranger_platform.__exit__()
    assert "did not answer" in confirm(administrator, confirm="").text
    stranger_platform.__enter__()
    assert "is registered" in confirm(administrator, confirm="").text


def test_by_hand_it_shows_each_value_to_copy_and_takes_only_https(administrator):
    page = administrator.get(reverse("new-platform")).text
    assert all(f"http://testserver{reverse(name)}" in page for name in ("lti-login", "lti-launch", "lti-keys"))
    values = {"name": "Campus", "issuer": "https://vendor.lab.test", "client_id": "1"}
    values |= dict.fromkeys(["auth_url", "token_url", "keys_url"], "https://sso.lab.test/x")
    assert administrator.post(reverse("new-platform"), values | {"keys_url": "http://lms.lab.test"}).status_code == 400
    administrator.post(reverse("new-platform"), values | {"other_urls": " https://LMS.lab.test:443/courses/1, "})
    assert Platform.objects.get().origins == {f"https://{host}.lab.test" for host in ("vendor", "sso", "lms")}
    assert "already exists" in administrator.post(reverse("new-platform"), values).text


@pytest.mark.parametrize(
    "url",
    ["http://lms.lab.test", "https://a.lab.test\\@b.lab.test", "https://a@b.lab.test", "javascript:1", "https://[", ""],
)
def test_an_address_that_is_plain_or_ambiguous_has_no_origin(url):
    assert origin_of(url) == ""


def test_a_rotated_key_is_published_beside_the_new_one_for_a_while(administrator):
    def published():
        keys = Client().get(reverse("lti-keys")).json()["keys"]
        assert not any("d" in key for key in keys)
        return [key["kid"] for key in keys]

    [old] = published()
    administrator.post(reverse("rotate-key"))
    new, kept = published()
    assert kept == old != new
    SigningKey.objects.exclude(retired_at=None).update(retired_at=timezone.now() - timedelta(hours=1))
    assert published() == [new]


@pytest.mark.django_db(transaction=True)
def test_a_backup_holds_the_key():
    private_pem = current_key().private_pem
    assert json.dumps(private_pem) in "".join(dump())


def test_a_stale_form_does_not_undo_a_newer_save(administrator, platform):
    address = reverse("platform", args=[platform.row.pk])
    page = administrator.get(address).context
    form = page["form"].initial | {"form-version": page["guard"].version}
    assert [administrator.post(address, form | {"name": name}).status_code for name in ("Newer", "Mine")] == [302, 409]
