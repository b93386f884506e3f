import smtplib

import pytest
from allauth.socialaccount.models import SocialAccount
from django.core.mail.backends.locmem import EmailBackend
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.links import issue_link
from labapp.accounts.models import AccountLink, User
from labapp.courses.joining.codes import rotate_code
from labapp.courses.models import Course, Role
from tests.labapp.courses.people.acts import (
    NEW_PASSWORD,
    PASSWORD,
    browser_of,
    link_for,
    links_in,
    sign_in,
    sign_up,
    url_of,
    waiting_seat,
    who,
)


@pytest.fixture
def seat(course):
    sign_up(rotate_code(course).get_absolute_url())
    return course.students.get()


@pytest.fixture
def outbox(settings, mailoutbox):
    settings.LAB_HAS_MAIL = True
    return mailoutbox


def ask_for_reset(typed):
    return Client().post(reverse("forgotten-password"), {"login": typed}, follow=True)


def test_a_reset_leaves_the_account_with_one_holder(client, seat, instructor):
    User.objects.filter(pk=seat.user_id).update(proven_email="earlier-holder@example.edu")
    SocialAccount.objects.create(user=seat.user, provider="university", uid="earlier-holder")
    earlier, spare = browser_of(seat.user), issue_link(seat.user, "reset").get_absolute_url()
    link = link_for(seat, instructor)
    assert client.get(link).status_code == client.get(spare).status_code == 200
    assert who(earlier) == "zoe", "making or opening a link changes nothing"

    client.post(link, NEW_PASSWORD)

    user = User.objects.get(pk=seat.user_id)
    assert user.check_password(NEW_PASSWORD["password1"])
    assert (who(client), who(earlier), user.proven_email, SocialAccount.objects.count()) == ("zoe", None, "", 0)
    assert Client().get(link).status_code == Client().get(spare).status_code == 404


@pytest.mark.parametrize("change", ["other course", "dropped elsewhere", "assistant", "site staff", "new password"])
def test_a_reset_is_checked_when_made_and_again_when_used(client, seat, instructor, stranger, change):
    link, user, elsewhere = link_for(seat, instructor), seat.user, stranger.enrolments.get().course
    assert client.get(link).status_code == 200
    {
        "other course": lambda: browser_of(user).post(rotate_code(elsewhere).get_absolute_url()),
        "dropped elsewhere": lambda: waiting_seat(elsewhere, user=user, dropped_at=timezone.now()),
        "assistant": lambda: user.enrolments.update(role=Role.ASSISTANT),
        "site staff": lambda: User.objects.filter(pk=user.pk).update(is_staff=True),
        "new password": lambda: (user.set_password("their-own-choice"), user.save()),
    }[change]()
    assert client.post(link, NEW_PASSWORD).status_code == 404
    assert bool(link_for(seat, instructor)) == (change == "new password")


def test_a_student_of_two_of_ones_own_courses_can_be_reset(seat, instructor):
    second = Course.objects.create(title="Next term")
    second.enrolments.create(user=instructor, role=Role.INSTRUCTOR)
    browser_of(seat.user).post(rotate_code(second).get_absolute_url())
    assert link_for(second.students.get(), instructor)


@pytest.mark.parametrize("way", ["code", "link"])
def test_an_account_from_before_the_course_cannot_be_taken(course, instructor, way):
    outsider = User.objects.create(username="outsider")
    url = link_for(waiting_seat(course), instructor) if way == "link" else rotate_code(course).get_absolute_url()
    browser_of(outsider).post(url)
    assert not link_for(outsider.enrolments.get(), instructor)


@pytest.mark.parametrize("role", [Role.ASSISTANT, Role.INSTRUCTOR])
def test_a_colleague_cannot_be_demoted_and_then_taken(course, instructor, role):
    sign_up(link_for(seat := waiting_seat(course, role=role), instructor))
    browser_of(instructor).post(url_of("person", seat), {"role": "student"})
    assert course.students.get().user.username == "zoe"
    assert not link_for(seat, instructor)


@pytest.mark.parametrize(("role", "can_be_reset"), [(Role.ASSISTANT, True), (Role.INSTRUCTOR, False)])
def test_a_student_who_was_an_assistant_for_a_while_can_be_reset(seat, instructor, role, can_be_reset):
    browser_of(instructor).post(url_of("person", seat), {"role": role})
    assert not link_for(seat, instructor)
    browser_of(instructor).post(url_of("person", seat), {"role": "student"})
    assert bool(link_for(seat, instructor)) == can_be_reset


@pytest.mark.parametrize("purpose", ["reset", "claim"])
def test_a_reload_spoils_no_link_and_using_one_ends_both(course, seat, instructor, purpose):
    person = seat if purpose == "reset" else waiting_seat(course)
    copied, reloaded = link_for(person, instructor), link_for(person, instructor)
    assert "Cancel 2 unused links" in browser_of(instructor).get(url_of("person", person)).text
    assert sign_up(copied, "another").status_code == 302
    assert Client().get(reloaded).status_code == 404


def test_a_reset_ends_the_lockout(broker, seat, instructor):
    for _ in range(10):
        sign_in("Zoe", "wrong")
    assert not who(sign_in("zoe"))
    Client().post(link_for(seat, instructor), NEW_PASSWORD)
    assert who(sign_in("zoe", NEW_PASSWORD["password1"])) == "zoe"


def test_with_no_mail_server_nothing_offers_mail(client, course, instructor, mailoutbox):
    waiting_seat(course, email="zoe@example.edu")
    assert "Forgot" not in client.get(reverse("account_login")).text
    assert ask_for_reset("zoe").status_code == 404
    assert browser_of(instructor).post(reverse("mail-links", args=[course.pk])).status_code == 404
    assert not mailoutbox


def test_a_mailed_link_proves_the_address_and_a_printed_one_does_not(course, instructor, outbox):
    Course.objects.update(title="R&D\nBcc: x@example.edu")
    sign_up(link_for(waiting_seat(course, email="printed@example.edu"), instructor), "printed")
    waiting_seat(course, email="mailed@example.edu")
    for _ in range(2):
        assert not links_in(browser_of(instructor).post(reverse("mail-links", args=[course.pk]), follow=True).text)
    (invitation,) = outbox
    assert invitation.subject == "Your seat in R&D Bcc: x@example.edu"
    sign_up(links_in(invitation.body)[0], "mailed")

    for typed in ("printed", "printed@example.edu", "nobody", "Mailed@example.edu", "mailed"):
        assert "If that account has" in ask_for_reset(typed).text
    assert [letter.to for letter in outbox[1:]] == [["mailed@example.edu"]]
    assert who(Client().post(links_in(outbox[1].body)[0], NEW_PASSWORD).client) == "mailed"
    assert User.objects.get(username="mailed").proven_email == "mailed@example.edu"


def test_correcting_an_address_ends_the_link_that_went_to_the_wrong_one(client, course, instructor, outbox):
    seat = waiting_seat(course, email="wrong@example.edu")
    browser_of(instructor).post(url_of("mail-person-link", seat))
    assert client.get(link := links_in(outbox[0].body)[0]).status_code == 200
    course.students.update(email="right@example.edu")
    assert client.get(link).status_code == 404


def test_an_address_is_confirmed_by_the_password_the_mailbox_and_the_session(broker, client, seat, outbox):
    own = browser_of(seat.user)
    assert "not your password" in own.post(reverse("account"), {"email": "z@example.edu", "password": "wrong"}).text
    own.post(reverse("account"), {"email": "Z@example.edu", "password": PASSWORD})
    (link,) = (links_in(letter.body)[0] for letter in outbox)
    for opening, proven in ((client.post, ""), (own.get, ""), (own.post, "z@example.edu")):
        opening(link)
        assert User.objects.get(pk=seat.user_id).proven_email == proven


def test_asking_for_mail_does_not_end_an_administrators_link(client, seat, outbox):
    User.objects.update(proven_email="z@example.edu")
    link = issue_link(seat.user, AccountLink.Purpose.RESET).get_absolute_url()
    ask_for_reset("zoe")
    assert (len(outbox), client.get(link).status_code) == (1, 200)


@pytest.mark.parametrize(
    ("error", "words", "sent"),
    [(smtplib.SMTPRecipientsRefused({}), "refused 1@example.edu", "02"), (TimeoutError(), "server failed", "0")],
)
def test_a_failing_mail_server_is_reported(course, instructor, outbox, monkeypatch, error, words, sent):
    def send(backend, letters):
        if letters[0].to == ["1@example.edu"]:
            raise error
        return 1

    monkeypatch.setattr(EmailBackend, "send_messages", send)
    for number in range(3):
        waiting_seat(course, email=f"{number}@example.edu")
    assert words in browser_of(instructor).post(reverse("mail-links", args=[course.pk]), follow=True).text
    assert "".join(seat.email[0] for seat in course.students.exclude(links=None).order_by("pk")) == sent
