import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from labapp.accounts.models import User
from labapp.runs.scheduling.runners import NO_RUNNER


@pytest.fixture
def page(client, student):
    client.force_login(student)
    return lambda: client.get(reverse("providers")).text


@pytest.fixture
def choose(client, student):
    client.force_login(student)
    return lambda **answers: client.get(reverse("choose-provider"), answers)


def cells(text, table, title):
    """The words in each cell of one table's row."""
    row = re.search(rf'id="{table}".*?<th scope="row"[^>]*>{title}<(.*?)</tr>', text, re.DOTALL)[1]
    return [" ".join(strip_tags(cell.replace("<", " <")).split()) for cell in re.split("<td[^>]*>", row)[1:]]


def report(heartbeat, name, **changes):
    next(status for status in heartbeat.providers if status["name"] == name).update(changes)
    heartbeat.save()


def test_controls_and_signals_are_what_the_runner_reported(page, heartbeat):
    report(heartbeat, "gvisor", controls=["gate"], unseen_signals={"syscall": "No <trace>."})
    report(heartbeat, "wasm", unseen_signals={"syscall": "No <trace>.", "network": "No link."})
    text = page()
    assert cells(text, "controls", "Egress") == ["Enforced", "Enforced", "Not enforced", "Enforced"]
    assert cells(text, "controls", "Gate") == ["Enforced"] * 4
    assert cells(text, "signals", "Syscall") == ["Visible", "Visible", "Not visible", "Not visible"]
    assert "<b>gVisor, WebAssembly</b> (syscall): No &lt;trace&gt;." in text
    assert "<b>WebAssembly</b> (network): No link." in text


@pytest.mark.parametrize(("preparing", "words"), [(False, "Unavailable here"), (True, "Preparing")])
def test_a_provider_that_cannot_start_says_why_and_offers_no_launch(page, heartbeat, preparing, words):
    assert "?provider=docker" in page()
    report(heartbeat, "docker", available=False, preparing=preparing, reason="The reason, and the fix.")
    assert ("the fix" in page()) == preparing
    User.objects.update(is_staff=True)
    text = page()
    assert cells(text, "ladder", "Docker")[-1] == f"{words} The reason, and the fix."
    assert "?provider=docker" not in text


def test_a_caveat_is_shown_wherever_its_provider_is_offered(page, choose, heartbeat):
    report(heartbeat, "gvisor", caveat="Tested against a stand-in only.")
    assert cells(page(), "ladder", "gVisor")[-1] == "Available Launch Tested against a stand-in only."
    assert "Tested against a stand-in only." in choose().text


def test_a_provider_that_takes_no_custom_code_is_not_said_to(page, heartbeat):
    report(heartbeat, "docker", takes_custom_code=False)
    text = page()
    assert [cells(text, "ladder", title)[1].split()[0] for title in ("No sandbox", "Docker", "gVisor")] == [
        "On",
        "Never",
        "Allowed",
    ]


def test_a_figure_is_measured_or_says_that_it_is_not(page, heartbeat, make_run, student):
    make_run(None, "docker", cold_start_ms=400)
    make_run(student, "wasm", cold_start_ms=6)
    text = page()
    assert [cells(text, "overhead", title)[0] for title in ("Docker", "gVisor", "WebAssembly")] == [
        "400 ms n&nbsp;=&nbsp;1",
        "not measured",
        "6 ms n&nbsp;=&nbsp;1 yours, alone",
    ]


def test_figures_are_cold_starts_of_the_version_now_installed(page, heartbeat, make_run):
    report(heartbeat, "docker", version="2")
    make_run(None, provider_version="1", cold_start_ms=900)
    make_run(None, provider_version="2", cold_start_ms=3, start_kind="warm")
    assert cells(page(), "overhead", "Docker")[0] == "not measured"
    make_run(None, provider_version="2", cold_start_ms=400)
    assert cells(page(), "overhead", "Docker")[0].startswith("400 ms")


def test_a_boot_and_a_restore_have_their_own_cells_and_each_says_emulated(page, heartbeat, make_run):
    report(heartbeat, "docker", mode="emulated", start_kinds=["cold", "restored"])
    make_run(None, provider_mode="emulated", cold_start_ms=4000)
    make_run(None, provider_mode="emulated", cold_start_ms=300, start_kind="restored")
    boot, *_, restore = cells(page(), "overhead", "Docker")
    assert (boot, restore) == ("4,000 ms emulated n&nbsp;=&nbsp;1", "300 ms emulated n&nbsp;=&nbsp;1")


def test_the_chooser_follows_the_address_and_keeps_the_answers_ticked(choose, heartbeat, make_run):
    make_run(None, "docker", cold_start_ms=400)
    response = choose(isolation="careless", state="processes")
    assert "Recommended: Docker" in response.text
    assert re.findall(r'value="(\w+)" checked', response.text)[:3] == ["careless", "second", "processes"]
    assert "No provider fits all six answers" in choose(cost="metered").text


def test_the_chooser_says_when_it_has_no_runs_to_go_on(choose, heartbeat, make_run):
    assert "no runs of it to go on" in choose().text
    make_run(None, "gvisor", cold_start_ms=500)
    assert "no runs of it to go on" not in choose().text


def test_an_unknown_answer_is_named(choose, heartbeat):
    response = choose(latency="<b>soon")
    assert response.status_code == 400
    assert "unknown <code>latency</code>. It should be one of second, instant, any." in response.text


def test_before_any_heartbeat_the_page_says_why_it_is_empty(page, choose):
    text = page()
    assert "No runner has reported yet" in text
    assert NO_RUNNER in text
    assert "No runner has reported yet" in choose().text
