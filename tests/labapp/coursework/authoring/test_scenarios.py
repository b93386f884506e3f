"""An instructor's own scenarios, and the labs that use them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from labapp.courses.models import Course
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.shipped import campaign_sources
from labapp.runs.models import Launch
from tests.sandboxes.authored.test_scenario_file import EXAMPLE

NAME = "poisoned-readme"
LAB = f"""name: on-it
title: On it
minutes: 5
steps:
  - {{id: guess, kind: predict, title: Guess, task: {NAME}, probes: steal-token, runs: [{{provider: gvisor}}]}}
"""


@pytest.fixture
def ask(client, course, instructor):
    """Posts if it is given data."""
    client.force_login(instructor)

    def ask(route, *name, pk=course.pk, **data):
        url = reverse(route, args=[pk, *name])
        return client.post(url, data) if data else client.get(url)

    return ask


def file_of(text):
    return SimpleUploadedFile("file.yaml", text.encode())


@pytest.mark.parametrize("route", ["new-scenario", "scenario-upload"])
def test_a_faulty_one_comes_back_as_typed_with_its_line(ask, course, route):
    typed = EXAMPLE.replace("  paste.lab.test:", "  paste.example:") + "# </textarea>"
    page = ask(route, source=typed, file=file_of(typed))
    assert (page.status_code, page.context["source"], course.scenarios.count()) == (400, typed, 0)
    assert [problem.line for problem in page.context["problems"]] == [10]
    assert "# </textarea>" not in page.text


def test_a_second_of_the_same_name_replaces_nothing(ask, course):
    assert ask("new-scenario", source=EXAMPLE).status_code == 302
    assert ask("scenario-upload", file=file_of(EXAMPLE.replace("Run make", "Run less"))).status_code == 400
    assert course.scenarios.get().source == EXAMPLE == ask("scenario-export", NAME).text


def test_students_can_launch_it_only_once_it_is_shared(ask, client, course, heartbeat, broker, student, instructor):
    ask("new-scenario", source=EXAMPLE)
    asked = {"task": course.scenarios.get().offer_key, "provider": "gvisor", "posture": "open"}

    def launches_as(user):
        client.force_login(user)
        client.post("/", asked)
        return Launch.objects.filter(owner=user).count()

    assert (launches_as(student), launches_as(instructor)) == (0, 1)
    ask("scenario-share", NAME, shared="on")
    assert launches_as(student) == 1


def test_it_is_custom_code_and_so_needs_the_floor(ask, client, course, heartbeat, broker, settings):
    settings.LAB_IS_SHARED = True
    ask("new-scenario", source=EXAMPLE)
    asked = {"task": course.scenarios.get().offer_key, "posture": "open"}
    assert [client.post("/", asked | {"provider": name}).status_code for name in ("docker", "gvisor")] == [400, 302]


def test_a_lab_and_its_scenario_travel_as_one_file(ask, course, instructor):
    assert ask("new-lab", source=LAB).status_code == 400
    ask("new-scenario", source=EXAMPLE)
    assert ask("new-lab", source=LAB).status_code == 302
    exported = ask("lab-export", "on-it").text
    other = Course.objects.create(title="Another term")
    other.enrolments.create(user=instructor, role="instructor")
    assert ask("lab-upload", pk=other.pk, file=file_of(exported)).status_code == 302
    [plan] = parse_lab(ask("lab-export", "on-it", pk=other.pk).text).steps[0].runs
    assert plan.scenario == course.scenarios.get().scenario


def test_one_that_a_lab_uses_keeps_its_name_and_is_not_deleted(ask, course):
    ask("new-scenario", source=EXAMPLE)
    ask("new-lab", source=LAB)
    version = {"form-version": ask("scenario-edit", NAME).context["guard"].version}
    assert "it is used by on-it" in ask("scenario-edit", NAME, source=EXAMPLE.replace(NAME, "other"), **version).text
    ask("scenario-delete", NAME, sure="yes")
    assert course.scenarios.get().name == NAME
    course.labs.all().delete()
    ask("scenario-delete", NAME, sure="yes")
    assert not course.scenarios.exists()


def test_one_click_assigns_the_campaign_and_a_second_adds_nothing(ask, course):
    for click in range(2):
        ask("assign-campaign", click=click)
    assert [assignment.lab.name for assignment in course.assignments.all()] == list(campaign_sources())
