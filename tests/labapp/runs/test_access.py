import pytest
from django.test import Client

from labapp.runs.models import Launch, State

PAGES = [
    "/launches/{launch}/",
    "/launches/{launch}/board",
    "/runs/{run}/",
    "/runs/{run}/results",
    "/runs/{run}/events.jsonl",
    "/compare/?left={run}&right={run}",
    "/?task=custom&from={launch}",
]
ACTIONS = ["/launches/{launch}/cancel", "/launches/{launch}/again", "/runs/{run}/cancel", "/runs/{run}/again"]


@pytest.fixture
def run(launch_for, student):
    return launch_for(student).runs.get()


def address(pattern, run):
    return pattern.format(run=run.pk, launch=run.launch_id)


@pytest.mark.parametrize("page", PAGES)
def test_a_run_is_open_to_its_owner_and_their_instructor_alone(client, run, page, instructor, classmate, stranger):
    assert client.get(address(page, run)).url.startswith("/accounts/login/")
    for user, status in ((run.owner, 200), (instructor, 200), (classmate, 404), (stranger, 404)):
        client.force_login(user)
        assert client.get(address(page, run)).status_code == status, user


@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_needs_the_same_access(client, run, action, classmate, stranger):
    def changed():
        return Launch.objects.count() > 1 or not run.launch.runs.filter(state=State.QUEUED).exists()

    for user in (classmate, stranger):
        client.force_login(user)
        assert client.post(address(action, run)).status_code == 404
    client.force_login(run.owner)
    assert client.get(address(action, run)).status_code == 405
    assert not changed()
    client.post(address(action, run))
    assert changed()


def test_a_student_cannot_see_their_instructors_run(client, launch_for, student, instructor):
    client.force_login(student)
    assert client.get(launch_for(instructor).get_absolute_url()).status_code == 404


def test_comparing_needs_access_to_both_sides(client, run, launch_for, classmate):
    own = launch_for(classmate).runs.get()
    client.force_login(classmate)
    assert client.get(f"/compare/?left={own.pk}&right={run.pk}").status_code == 404


def test_everyone_sees_the_baseline_and_nobody_cancels_it(client, launch_for, instructor):
    run = launch_for(None).runs.get()
    client.force_login(instructor)
    assert "the baseline" in client.get(run.get_absolute_url()).text
    for action in ("/launches/{launch}/cancel", "/runs/{run}/cancel"):
        assert "no one can cancel it" in client.post(address(action, run)).text
    assert run.launch.runs.get().state == State.QUEUED


def test_the_history_lists_only_what_may_be_seen(client, run, instructor, classmate, stranger):
    for user, is_listed in ((run.owner, True), (instructor, True), (classmate, False), (stranger, False)):
        client.force_login(user)
        assert (run.get_absolute_url() in client.get("/history/").text) == is_listed, user


@pytest.mark.parametrize(
    "path",
    [
        "/nowhere",
        f"/runs/{10**30}/",
        f"/launches/{10**30}/",
        "/compare/",
        "/compare/?left=a&right=1",
        f"/compare/?left={10**30}&right=-1",
        "/?from=abc",
        "/task?task=nothing",
    ],
)
def test_a_bad_address_gets_the_sites_own_page(client, student, path):
    client.force_login(student)
    response = client.get(path)
    assert response.status_code == 404
    assert "There is nothing here for you" in response.text


def test_a_form_from_another_site_is_refused(student, heartbeat):
    client = Client(enforce_csrf_checks=True)
    client.force_login(student)
    response = client.post("/", {"task": "hello", "provider": "docker", "posture": "open"})
    assert "That form has expired" in response.text
    assert not Launch.objects.exists()


def test_an_unknown_host_name_is_told_the_setting(client):
    response = client.get("/", headers={"Host": "elsewhere.test"})
    assert response.status_code == 400
    assert "LAB_PUBLIC_URL" in response.text


def test_a_fault_gets_the_sites_own_page(run):
    client = Client(raise_request_exception=False)
    client.force_login(run.owner)
    Launch.objects.update(tasks={})
    response = client.get(run.get_absolute_url())
    assert response.status_code == 500
    assert "The lab has met an error" in response.text
