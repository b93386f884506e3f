import re

import jwt
import pytest
from django.test import Client
from django.urls import reverse

from labapp.accounts.links import issue_link
from labapp.accounts.models import User
from labapp.courses.models import Course, Role
from labapp.lti.models import Connection, Deployment, Link
from labapp.lti.people import role_of
from tests.lti_platform import INSTRUCTOR, LEARNER, ROLE, SPEC, key_pair

PASSWORD = "a long enough password"
ADMINISTRATOR = "http://purl.imsglobal.org/vocab/lis/v2/system/person#Administrator"


def resigned(form, key, algorithm="RS256", **claims):
    kid = jwt.get_unverified_header(form["id_token"])["kid"]
    body = jwt.decode(form["id_token"], options={"verify_signature": False}) | claims
    body = {name: value for name, value in body.items() if value is not None}
    return form | {"id_token": jwt.encode(body, key, algorithm, {"kid": kid})}


def test_a_new_student_clicks_and_is_in_the_lab_and_the_next_click_finds_the_same_seat(room, enter, browser_of):
    first = enter("s1", name="Zoë Example", email="Zoe@Example.edu")
    assert first.path == room.assignment.get_absolute_url()
    seat, user = first.seat, first.seat.user
    assert (seat.name, seat.email, seat.role, seat.allows_reset) == ("Zoë Example", "zoe@example.edu", "student", True)
    assert (user.username, user.has_usable_password(), user.proven_email, user.is_staff) == ("zoe", False, "", False)
    assert enter("s1", name="Zoë Married", email="other@example.edu").seat == seat


def test_names_and_addresses_may_be_withheld(enter):
    assert [str(enter(subject).seat) for subject in ("s1", "s2")] == ["student", "student2"]


FORGERIES = {
    "unsigned": (lambda form: resigned(form, None, "none"), "not signed with a key"),
    "another key": (lambda form: resigned(form, key_pair("other")[0]), "not signed with a key"),
    "a shared secret": (lambda form: resigned(form, "s" * 32, "HS256"), "not signed with a key"),
    "no token": (lambda form: form | {"id_token": ""}, "not a signed launch"),
    "another state": (lambda form: form | {"state": "state-other"}, "did not begin in this browser"),
    "the platform's refusal": (lambda form: {"error": "login_required"}, "It said: “login_required”"),
}
CLAIMS = {
    "expired": ({"exp": 1000}, "has expired"),
    "no expiry": ({"exp": None}, "exp"),
    "another tool": ({"aud": "client-2", "azp": "client-2"}, "for another tool"),
    "two tools": ({"aud": ["client-1", "client-2"]}, "for another tool"),
    "another issuer": ({"iss": "https://other.lab.test"}, "not registered here"),
    "another site": ({f"{SPEC}/lti/claim/target_link_uri": "http://testserver.lab.test/"}, "another site"),
    "another nonce": ({"nonce": "chosen"}, "did not begin in this browser"),
    "no course": ({f"{SPEC}/lti/claim/context": None}, "only from inside a course"),
    "no one": ({"sub": None}, "Must have a user"),
    "a subject with a NUL": ({"sub": "a\0"}, "“sub” is missing or cannot be used"),
    "a link that is text": ({f"{SPEC}/lti/claim/resource_link": "x"}, "not one that LTI 1.3 allows"),
    "an observer": ({f"{SPEC}/lti/claim/roles": [f"{ROLE}#Mentor", ADMINISTRATOR]}, "instructors alone"),
}


def test_a_forged_expired_or_misaddressed_launch_is_refused_with_its_cause(room, browser_of):
    browser, own_key = browser_of("s1"), key_pair("platform")[0]
    changed = {
        name: (lambda form, c=claims: resigned(form, own_key, **c), why) for name, (claims, why) in CLAIMS.items()
    }
    for name, (change, why) in (FORGERIES | changed).items():
        page = browser.send(change(browser.signed_form(**room.link)))
        assert (page.status_code, why in page.text, browser.user_pk) == (400, True, 0), (name, page.context["reason"])
    assert browser.send(resigned(browser.signed_form(**room.link), own_key, iat=2**33)).status_code == 200


def test_a_launch_works_once_and_only_in_the_browser_that_began_it(room, browser_of):
    own, thief = browser_of("s1"), browser_of("s2")
    form, thiefs = own.signed_form(**room.link), thief.signed_form(**room.link)
    for sent in (form, form | {"state": thiefs["state"]}):
        assert "did not begin in this browser" in thief.send(sent).text
    arrival = own.send(form).redirect_chain[0][0]
    assert own.user_pk
    assert "used already" in own.send(form).text
    assert own.get(arrival).url == room.assignment.get_absolute_url()
    own.post(reverse("account_logout"))
    assert "has been used" in own.get(arrival).text
    assert (own.user_pk, thief.user_pk) == (0, 0)


def test_in_a_frame_it_offers_a_window_and_sets_no_cookie(platform, browser_of):
    for headers in ({"Sec-Fetch-Dest": "iframe"}, {}):
        page = Client(headers=headers).get(platform.login_url("s1"))
        assert ('target="_blank"' in page.text, page.cookies, page.get("X-Frame-Options")) == (True, {}, None)
    assert Client().get(page.context["url"]).url.startswith(f"{platform.url}/authorize?")


def test_a_second_deployment_waits_for_the_administrator(room, browser_of):
    browser, other = browser_of("s1"), {f"{SPEC}/lti/claim/deployment_id": "2"}
    assert "yet to allow" in browser.click(other, **room.link).text
    User.objects.filter(pk=room.instructor.user_id).update(is_staff=True)
    room.teacher.post(reverse("allow-deployment", args=[Deployment.objects.get(key="2").pk]), {"allow": ""})
    assert browser.click(other, **room.link).status_code == 200


def test_a_claimed_address_finds_a_waiting_seat_but_never_an_account_or_a_higher_role(room, enter, browser_of):
    by_address, by_id = room.seat("A", user=None, email="a@example.edu"), room.seat("B", user=None, student_id="007")
    room.seat("C", Role.INSTRUCTOR, user=None, email="c@example.edu")
    held = room.seat("D", email="d@example.edu")
    User.objects.create(username="e", email="e@example.edu", proven_email="e@example.edu")
    assert enter("s1", email="A@example.edu").seat == by_address
    assert enter("s2", lis_person_sourcedid="7").seat == by_id
    assert enter("s3", email="c@example.edu").seat.role == Role.STUDENT
    assert enter("s4", email="a@example.edu").seat != by_address
    assert enter("s5", email="e@example.edu").seat.user.username == "e2"
    claimant = browser_of("s6", email="d@example.edu")
    assert "Sign in once" in claimant.click(**room.link).text
    for choice in ("new", f"connect-{held.user_id}"):
        assert "Sign in once" in claimant.choose(account=choice).text
    claimant.force_login(User.objects.get(username="e"))
    assert "Sign in once" in claimant.choose(account=f"connect-{claimant.user_pk}").text
    assert not Connection.objects.filter(subject="s6").exists()


def test_someone_who_joined_by_code_signs_in_once_and_keeps_their_work(room, browser_of):
    seat = room.seat("Early", user=User.objects.create_user("early", password=PASSWORD), joined_by_code=True)
    room.pick(seat)
    browser = browser_of("s1")
    assert "Have you been here before?" in browser.click(**room.link).text
    asked = browser.choose(account="sign-in").redirect_chain[-1][0]
    browser.page = browser.post(asked, {"login": "early", "password": PASSWORD}, follow=True)
    assert "<b>2</b> of 9" in browser.choose(account=f"connect-{seat.user_id}").text
    again = browser_of("s1")
    again.click(**room.link)
    assert again.user_pk == seat.user_id


def test_on_a_shared_computer_the_last_persons_account_is_not_taken(room, enter, browser_of):
    browser = enter("s1", name="First")
    browser.subject = browser_of("s2", name="Second").subject
    browser.click(**room.link)
    assert User.objects.get(pk=browser.user_pk).first_name == "Second"
    browser.force_login(room.assistant.user)
    browser.subject = browser_of("s3", name="Third").subject
    assert "No, I am new here" in browser.click(**room.link).text
    browser.choose(account="new")
    assert User.objects.get(pk=browser.user_pk).first_name == "Third"
    browser.subject = "s1"
    browser.click(**room.link)
    assert browser.user_pk == browser.seat.user_id


def test_a_reset_or_switching_off_revokes_the_link(room, enter, browser_of):
    reset, switched = enter("s1").seat.user, enter("s2").seat.user
    Client().post(issue_link(reset, "reset").get_absolute_url(), {"password1": PASSWORD, "password2": PASSWORD})
    assert "Sign in once" in browser_of("s1").click(**room.link).text
    User.objects.filter(pk=room.instructor.user_id).update(is_staff=True)
    room.teacher.post(reverse("switch-off", args=[switched.pk]))
    assert "switched off" in browser_of("s2").click(**room.link).text
    room.teacher.post(reverse("switch-on", args=[switched.pk]))
    assert "Sign in once" in browser_of("s2").click(**room.link).text


@pytest.mark.parametrize(
    ("roles", "role"),
    [
        (["Learner"], Role.STUDENT),
        ([*LEARNER, *INSTRUCTOR], Role.INSTRUCTOR),
        ([*INSTRUCTOR, f"{ROLE}/Instructor#TeachingAssistant"], Role.ASSISTANT),
        ([*LEARNER, "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"], Role.STUDENT),
        ([ADMINISTRATOR, f"{ROLE}#Administrator", f"{ROLE}#ContentDeveloper"], None),
    ],
)
def test_roles_in_the_course_map_to_ours(roles, role):
    assert role_of(roles) == role


def test_a_role_follows_the_platform_but_the_last_instructor_stays(room, enter, browser_of):
    seat = enter("s1").seat

    def role_after(subject, roles):
        browser_of(subject, roles).click(**room.link)
        return room.course.enrolments.get(lti_subject=subject).role

    assert role_after("teacher", LEARNER) == Role.INSTRUCTOR
    assert role_after("s1", [*INSTRUCTOR, ADMINISTRATOR]) == Role.INSTRUCTOR
    assert not User.objects.filter(is_staff=True).exists()
    assert role_after("s1", LEARNER) == Role.STUDENT
    room.course.enrolments.filter(pk=seat.pk).update(role=Role.ASSISTANT)
    assert role_after("s1", LEARNER) == Role.ASSISTANT


def test_a_dropped_student_an_archived_course_and_one_not_set_up_say_why(room, enter, browser_of):
    room.course.enrolments.filter(pk=enter("s1").seat.pk).update(dropped_at="2020-01-01T00:00Z")
    accounts = User.objects.count()
    assert "You were dropped" in browser_of("s1").click(**room.link).text
    assert "yet to set this up" in browser_of("s2").click(course="course-2").text
    Course.objects.update(archived_at="2020-01-01T00:00Z")
    assert "archived" in browser_of("s2").click(**room.link).text
    assert User.objects.count() == accounts


def picked(platform, page):
    return platform.validate_deeplinking_resp({"JWT": re.search(r'name="JWT" value="(.*?)"', page.text)[1]})[0]


def test_picking_a_lab_makes_the_course_and_the_assignment_once(platform, browser_of, heartbeat):
    teacher = browser_of("t1", INSTRUCTOR)
    teacher.click(picking=True)
    teacher.choose(account="new")
    assert "Pick a lab" in teacher.choose(course="new").text
    item, again = (picked(platform, teacher.choose(lab="new:egress")) for _ in range(2))
    assignment = Course.objects.get(title="Agents, course-1").assignments.get()
    assert item == again
    assert item["custom"] == {"assignment": str(assignment.pk), "lab": "egress"}
    assert (item["lineItem"]["scoreMaximum"], item["window"]) == (assignment.lab.points, {"targetName": "_blank"})
    assert "Only an instructor" in browser_of("s1").click(picking=True).text


def test_a_copied_course_is_copied_here_and_all_its_links_work_term_after_term(room, browser_of):
    for term in ("course-2", "course-3"):
        place = room.link | {"course": term, "link": f"link-of-{term}"}
        assert "yet to set this up" in browser_of("s1").click(**place).text
        assert "A copy of" in room.teacher.click(**place).text
        room.teacher.choose(course="copy", title=term, first_day="2020-09-01")
        student = browser_of("s1")
        student.click(**place)
        assert student.path == Course.objects.get(title=term).assignments.get().get_absolute_url()
    assert User.objects.get(pk=student.user_pk).enrolments.count() == 2


def test_a_link_gives_no_one_another_instructors_lab_or_course(room, browser_of):
    other, place = browser_of("t2", INSTRUCTOR), room.link | {"course": "course-2"}
    other.click(**place)
    assert "A copy of" not in other.choose(account="new").text
    for choice in ("copy", room.course.pk):
        assert "Make the course" in other.choose(course=choice, title="Mine", first_day="2020-09-01").text
    assert room.assignment.title not in other.choose(course="new").text
    assert "Pick a lab" in other.choose(lab=f"assigned:{room.assignment.pk}").text
    other.choose(lab="new:egress")
    assert Link.objects.get(context__key="course-2").assignment.lab.name == "egress"
