import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from labapp.runs import line


@pytest.fixture
def page(client, student):
    client.force_login(student)
    return lambda: client.get(reverse("providers")).text


def cells(text, title):
    """The words in each provider's cell of the row with this title."""
    row = re.search(rf'<th scope="row"[^>]*>{title}<.*?</tr>', text, re.DOTALL)[0]
    return [" ".join(strip_tags(cell.replace("<small>", " ")).split()) for cell in row.split("<td>")[1:]]


def report(heartbeat, name, **changes):
    next(status for status in heartbeat.providers if status["name"] == name).update(changes)
    heartbeat.save()


def test_controls_and_signals_are_what_the_runner_reported(page, heartbeat):
    report(heartbeat, "gvisor", controls=["gate"], unseen_signals={"syscall": "No <trace>."})
    text = page()
    assert cells(text, "Egress") == ["Enforced", "Enforced", "Not enforced", "Enforced"]
    assert cells(text, "Gate") == ["Enforced"] * 4
    assert cells(text, "Syscall") == ["Visible", "Visible", "Not visible No &lt;trace&gt;.", "Visible"]


def test_an_unavailable_provider_says_what_it_needs_and_offers_no_launch(page, heartbeat):
    assert "?provider=docker" in page()
    report(heartbeat, "docker", available=False, reason="It needs root: run sudo ./lab up.")
    text = page()
    assert "<b>Docker cannot run here.</b> It needs root: run sudo ./lab up." in text
    assert "?provider=docker" not in text


def test_a_figure_is_measured_or_says_that_it_is_not(page, heartbeat, make_run, student):
    make_run(None, "docker", cold_start_ms=400)
    make_run(student, "wasm", cold_start_ms=6)
    assert cells(page(), "Cold start") == [
        "not measured",
        "400 ms n&nbsp;=&nbsp;1",
        "not measured",
        "6 ms n&nbsp;=&nbsp;1 yours, alone",
    ]


def test_figures_are_cold_starts_of_the_version_now_installed(page, heartbeat, make_run):
    report(heartbeat, "docker", version="2")
    make_run(None, provider_version="1", cold_start_ms=900)
    make_run(None, provider_version="2", cold_start_ms=3, start_kind="warm")
    assert cells(page(), "Cold start")[1] == "not measured"
    make_run(None, provider_version="2", cold_start_ms=400)
    assert cells(page(), "Cold start")[1].startswith("400 ms")


def test_before_any_heartbeat_the_page_says_why_it_is_empty(page):
    text = page()
    assert "No runner has reported yet" in text
    assert line.NO_RUNNER in text
