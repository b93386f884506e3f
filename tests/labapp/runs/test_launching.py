import html
import json

import pytest
from django.utils.html import strip_tags

from labapp.accounts.models import User
from labapp.postures.models import SavedPosture
from labapp.runs.ending import cancel_runs
from labapp.runs.launching.actions import MAX_RUNS_IN_LAUNCH, MAX_UNFINISHED_RUNS
from labapp.runs.launching.forms import OFFERS, choices_of
from labapp.runs.models import Launch, Run, State
from sandboxes.catalogue.custom import custom_task
from sandboxes.policy.ceilings import CODE_BYTES
from sandboxes.policy.presets import DEFENSIVE
from sandboxes.policy.trials import flag_trials

GOOD = {"task": "hello", "provider": ["docker"], "posture": ["open"]}
PROVIDERS = ["none", "docker", "gvisor", "wasm"]


@pytest.fixture(autouse=True)
def signed_in(client, student, heartbeat):
    client.force_login(student)


def post(client, headers=None, **changes):
    return client.post("/", GOOD | changes, headers=headers)


def refusal(response):
    assert response.status_code == 400
    return html.unescape(strip_tags(response.text))


def ticked(options):
    return [option.value for option in options if option.is_ticked]


def test_the_defaults_are_the_telling_comparison(client):
    form = client.get("/").context["form"]
    assert form.scenario.name == "first-look"
    assert ticked(form.provider_options) == PROVIDERS
    assert ticked(form.posture_options) == ["open", "defensive"]


def test_a_launch_is_providers_times_postures_with_no_repeats(client):
    response = post(client, provider=["wasm", "none", "wasm"], posture=["open", "defensive", "open"])
    assert response.url == Launch.objects.get().get_absolute_url()
    assert list(map(str, Run.objects.all())) == [
        f"{title} / {posture}" for title in ("No sandbox", "WebAssembly") for posture in ("open", "defensive")
    ]


@pytest.mark.usefixtures("model_is_set_up")
@pytest.mark.parametrize("task", OFFERS)
def test_every_offer_can_be_read_launched_and_opened(client, task):
    assert html.escape(OFFERS[task].title) in client.get("/task", {"task": task}).text
    assert client.get(post(client, task=task, code="print(1)").url).status_code == 200
    assert "1st in line" in client.get(Run.objects.first().get_absolute_url()).text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "nothing"}, "Task: There is no task named “nothing”."),
        ({"task": ""}, "Task: Pick one."),
        ({"provider": ["docker", "dokcer"]}, "Provider: There is no provider named “dokcer”."),
        ({"provider": []}, "Provider: Tick at least one."),
        ({"posture": ["saved-999"]}, "Posture: There is no posture named “saved-999”."),
        ({"posture": []}, "Posture: Tick at least one."),
        ({"task": "custom", "code": " \r\n"}, "Code: It is empty."),
        ({"task": "custom", "code": "a\0b"}, "Code: It holds a NUL"),
        ({"task": "custom", "code": "#" * (CODE_BYTES + 1)}, "Code: It is over the limit of 256 KB."),
        ({"task": "custom", "code": "é" * (CODE_BYTES // 2 + 1)}, "Code: It is over the limit of 256 KB."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_field_and_starts_nothing(client, changes, message):
    assert message in refusal(post(client, **changes))
    assert not Launch.objects.exists()


def test_a_refusal_keeps_what_was_typed_as_text(client):
    code = "print('</textarea><b>kept')"
    response = post(client, task="custom", code=code, provider=[])
    assert html.escape(code) in response.text
    assert ticked(response.context["form"].posture_options) == ["open"]


def test_code_at_the_limit_is_measured_and_stored_as_typed(client):
    post(client, task="custom", code="\ufeff" + "#\r\n" * (CODE_BYTES // 2))
    assert Launch.objects.get().code == "#\n" * (CODE_BYTES // 2)


def test_a_request_too_large_to_read_still_names_the_limit(client):
    assert "the code field holds 256 KB" in refusal(post(client, task="custom", code="#" * 5_000_000))


def test_an_unavailable_provider_tells_only_an_administrator_how_to_set_it_up(client, heartbeat):
    heartbeat.providers[1] |= {"available": False, "reason": "It needs root."}
    heartbeat.save()
    assert "docker" not in ticked(client.get("/").context["form"].provider_options)
    assert "Provider: Docker is unavailable." in refusal(post(client))
    assert "It needs root." not in client.get("/").text
    User.objects.update(is_staff=True)
    assert "It needs root." in client.get("/").text


def test_the_kill_toggle_changes_the_monitor_alone(client):
    post(client, posture=["defensive"], kill="on")
    run = Run.objects.get()
    assert (run.posture_name, run.posture) == ("defensive + kill", DEFENSIVE.changed(monitor="kill"))


def test_a_run_keeps_its_own_copy_of_a_saved_posture(client, student):
    saved = student.postures.create(name="tight", values={"pids": 20})
    post(client, posture=[f"saved-{saved.pk}"])
    saved.delete()
    client.post(f"/launches/{Launch.objects.get().pk}/again")
    assert [(run.posture_name, run.posture.pids) for run in Run.objects.all()] == [("tight", 20)] * 2


@pytest.mark.parametrize(("more", "name"), [({}, "tight"), ({"kill": "on"}, "tight + kill")])
@pytest.mark.parametrize("what", ["launches", "runs"])
def test_run_again_says_when_the_saved_posture_was_edited_since(client, student, more, name, what):
    saved = student.postures.create(name="tight", values={"pids": 20})
    post(client, posture=[f"saved-{saved.pk}"], **more)
    again = f"/{what}/{(Launch if what == 'launches' else Run).objects.get().pk}/again"
    assert "You have edited" not in client.post(again, follow=True).text

    student.postures.update(values={"pids": 30})

    assert "You have edited tight since that launch (Process cap)." in client.post(again, follow=True).text
    runs = list(Run.objects.order_by("pk"))
    assert [(run.posture_name, run.posture.pids) for run in runs] == [(name, 20), (name, 20), (f"{name} (earlier)", 20)]
    assert choices_of(runs[2:], student) == choices_of(runs[:1], student)


def test_postures_whose_names_meet_are_both_run(client, student):
    saved = student.postures.create(name="open + kill", values={"pids": 20, "monitor": "kill"})
    post(client, posture=["open", f"saved-{saved.pk}"], kill="on")
    assert [run.posture.pids for run in Run.objects.all()] == [None, 20]


def test_anothers_saved_posture_does_not_exist(client, classmate):
    saved = classmate.postures.create(name="theirs", values={})
    assert "Posture: There is no posture" in refusal(post(client, posture=[f"saved-{saved.pk}"]))


def test_a_saved_posture_is_validated_again(client, student):
    saved = student.postures.create(name="old", values={"memory_mb": 0})
    assert "“old” is no longer valid; edit it. memory_mb" in refusal(post(client, posture=[f"saved-{saved.pk}"]))


def test_the_size_of_a_launch_and_of_ones_own_line_are_limited(client, student):
    count = MAX_RUNS_IN_LAUNCH // len(PROVIDERS)
    saved = SavedPosture.objects.bulk_create(SavedPosture(owner=student, name=n, values={}) for n in range(count))
    keys = [f"saved-{posture.pk}" for posture in saved]
    assert f"a launch holds {MAX_RUNS_IN_LAUNCH}" in refusal(post(client, provider=PROVIDERS, posture=[*keys, "open"]))
    for _ in range(MAX_UNFINISHED_RUNS // MAX_RUNS_IN_LAUNCH):
        assert post(client, provider=PROVIDERS, posture=keys).status_code == 302
    assert f"You have {MAX_UNFINISHED_RUNS} unfinished runs" in refusal(post(client))
    cancel_runs(Run.objects.all())
    assert post(client).status_code == 302


def test_the_flag_experiment_makes_its_own_postures_with_the_gate_off(client):
    post(client, task="each-flag", posture=[])
    client.post(f"/launches/{Launch.objects.get().pk}/again")
    assert Launch.objects.filter(kind=Launch.Kind.FLAGS).count() == 2
    assert Run.objects.count() == 2 * len(flag_trials())
    assert not any(run.posture.gate for run in Run.objects.all())


def test_one_trial_run_again_is_an_ordinary_launch(client):
    post(client, task="each-flag")
    client.post(f"/runs/{Run.objects.last().pk}/again")
    launch = Launch.objects.last()
    assert launch.kind == Launch.Kind.GRID
    assert client.get(launch.get_absolute_url()).status_code == 200


@pytest.mark.parametrize(
    ("is_shared", "headers", "has_floor", "allowed"),
    [
        (False, {}, True, PROVIDERS),
        (True, {}, True, ["gvisor", "wasm"]),
        (False, {"X-Forwarded-For": "192.0.2.1"}, True, ["gvisor", "wasm"]),
        (True, {}, False, PROVIDERS),
    ],
)
def test_the_custom_code_floor(client, settings, is_shared, headers, has_floor, allowed):
    settings.LAB_IS_SHARED, settings.LAB_CUSTOM_CODE_FLOOR = is_shared, has_floor
    for provider in PROVIDERS:
        post(client, headers, task="custom", code="print(1)", provider=[provider])
    assert [run.provider for run in Run.objects.all()] == allowed
    assert post(client, headers, provider=PROVIDERS).status_code == 302


def test_running_again_does_not_dodge_the_floor(client, settings, launch_for, student):
    run = launch_for(student, custom_task("print(1)")).runs.get()
    settings.LAB_IS_SHARED = True
    assert "Docker cannot take custom code here" in client.post(f"/runs/{run.pk}/again", follow=True).text
    assert Run.objects.count() == 1


def test_running_again_makes_a_launch_of_ones_own(client, launch_for, student, instructor):
    launch = launch_for(student, custom_task("print('mine')"))
    client.force_login(instructor)
    client.post(f"/launches/{launch.pk}/again")
    assert instructor.launches.get().code == "print('mine')"


def test_cancelling_ends_waiting_runs_once_and_asks_for_the_running(client, launch_for, student):
    launch = launch_for(student, providers=["none", "docker"])
    launch.runs.filter(provider="none").update(state=State.RUNNING)
    for _ in range(2):
        client.post(f"/launches/{launch.pk}/cancel")
    running, waiting = launch.runs.all()
    assert (running.state, running.cancel_requested) == (State.RUNNING, True)
    assert waiting.outcome == "cancelled"
    download = client.get(f"/runs/{waiting.pk}/events.jsonl").text
    assert [(event["seq"], event["kind"]) for event in map(json.loads, download.splitlines())] == [(1, "finished")]


def test_editing_the_code_keeps_the_launchs_choices_or_says_which_is_gone(client, student):
    saved = SavedPosture.objects.create(owner=student, name="mine", values=DEFENSIVE.model_dump(mode="json"))
    postures = ["offensive", f"saved-{saved.pk}"]
    launched = post(client, task="custom", code="print(7)", provider=["none", "wasm"], posture=postures, kill="on")

    def edit():
        return client.get(client.get(launched.url).context["edit_url"])

    form = edit().context["form"]
    assert (ticked(form.provider_options), ticked(form.posture_options)) == (["none", "wasm"], postures)
    assert (form["code"].value(), form["kill"].value(), form.link_problems) == ("print(7)", True, [])
    saved.delete()
    assert "no posture is named “mine”" in edit().text


def test_a_link_to_what_does_not_exist_says_so(client):
    page = client.get("/?task=nope&provider=zip&provider=docker&posture=<b>").text
    for words in ("no task is named “nope”", "no provider is named “zip”.", "no posture is named “&lt;b&gt;”"):
        assert words in page
    assert "not on offer" not in client.get("/", GOOD).text
