"""Providers that are being prepared, refuse code, cost money or restore snapshots, on the pages and in the baseline."""

from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from labapp.comparison import baseline
from labapp.runs.launching.forms import OFFERS
from labapp.runs.models import Heartbeat, Launch, Run
from labapp.runs.results import takeaways
from labapp.runs.scheduling.runners import Runners
from labapp.runs.scheduling.sweep import sweep
from sandboxes.policy.presets import OPEN
from sandboxes.report import EMULATED, Finding
from tests.labapp.runs.test_launching import PROVIDERS, post, refusal, ticked
from tests.labapp.runs.test_results import finish, tiles

PREPARING = {"available": False, "preparing": True, "reason": "Making the disk."}
BROKEN = {"available": False, "reason": "It needs root."}


@pytest.fixture
def ladder(client, student, add_provider):
    client.force_login(student)
    add_provider("dind", takes_custom_code=False)
    add_provider("microvm", start_kinds=("cold", "restored"), mode=EMULATED)
    add_provider("e2b", has_stage=False)


@pytest.fixture
def read(client, ladder):
    return lambda shown: client.get(shown.get_absolute_url()).text


@pytest.mark.parametrize(("status", "words"), [(PREPARING, "still being prepared"), (BROKEN, "unavailable")])
def test_no_way_of_launching_queues_a_run_that_cannot_start(client, ladder, add_provider, status, words):
    post(client, provider=["microvm"])
    run = Run.objects.get()
    add_provider("microvm", **status)
    message = f"Microvm is {words}." + f" {status['reason']}" * (status is PREPARING)

    for task in ("hello", "each-flag"):
        assert message in refusal(post(client, task=task, provider=["docker", "microvm"]))
    for address in (f"/runs/{run.pk}/again", f"/launches/{run.launch_id}/again"):
        assert message in client.post(address, follow=True).text
    page = client.get("/", {"provider": ["docker", "microvm"]})
    assert ticked(page.context["form"].provider_options) == ["docker"]
    assert (status["reason"] in page.text) == (status is PREPARING)
    assert Run.objects.count() == 1
    assert "microvm" not in {wanted.provider for wanted in baseline.missing()}


def test_a_waiting_run_keeps_its_place_during_a_build_and_ends_if_that_fails(client, broker, ladder, add_provider):
    post(client, provider=["microvm"])
    add_provider("microvm", **PREPARING)
    sweep()
    assert Run.objects.get().standing == "queued"
    add_provider("microvm", preparing=False, reason="The disk is full.")
    sweep()
    assert Run.objects.get().outcome == "lab_error"
    assert "The disk is full." in Run.objects.get().report.reason


@pytest.mark.parametrize("has_floor", [True, False])
@pytest.mark.parametrize("is_shared", [True, False])
def test_no_setting_lets_custom_code_reach_dind(client, ladder, settings, is_shared, has_floor):
    settings.LAB_IS_SHARED, settings.LAB_CUSTOM_CODE_FLOOR = is_shared, has_floor
    assert "as good as root" in refusal(post(client, task="custom", code="print(1)", provider=["dind"]))
    assert not Run.objects.exists()
    assert post(client, provider=["dind"]).status_code == 302


def test_a_restored_start_goes_to_those_that_have_one_and_is_kept(client, ladder):
    post(client, task="custom", code="print(1)", provider=["docker", "microvm"], start="restored")
    launch = Launch.objects.get()
    client.post(f"/launches/{launch.pk}/again")
    assert [run.start_kind for run in Run.objects.all()] == ["cold", "restored"] * 2
    edit_url = client.get(launch.get_absolute_url()).context["edit_url"]
    assert ticked(client.get(edit_url).context["form"].start_options) == ["restored"]


@pytest.mark.parametrize(
    ("start", "message"),
    [("restored", "None of the ticked providers has a restored start."), ("hot", "There is no start named “hot”.")],
)
def test_a_start_that_is_not_on_offer_is_refused(client, ladder, start, message):
    assert f"Start: {message}" in refusal(post(client, start=start))


@pytest.mark.parametrize("mode", [EMULATED, "KVM"])
def test_a_figure_is_shown_with_its_start_kind_and_emulation(client, ladder, mode):
    post(client, provider=["microvm"], start="restored")
    run = Run.objects.get()
    finish([run], cold_start_ms=300, provider_mode=mode, start_kind="restored")
    tags = '<span class="tag">restored</span> <span class="tag">emulated</span>'
    shown = [
        (run.launch.get_absolute_url(), "started in 300\xa0ms (restored, emulated)"),
        (run.launch.get_absolute_url(), f"300 ms to start {tags}"),
        (run.get_absolute_url(), '<dt>Restored start</dt><dd>300 ms <span class="tag qualifier">emulated'),
        ("/history/", tags),
    ]
    assert [words in client.get(page).text for page, words in shown] == [mode == EMULATED] * len(shown)


def test_a_stand_ins_start_is_in_no_takeaway(ladder, launch_for, student):
    launch = launch_for(student, providers=["docker", "e2b"])
    finish(launch.runs.filter(provider="docker"), cold_start_ms=200)
    finish(launch.runs.filter(provider="e2b"), cold_start_ms=5, stand_in=True)
    assert takeaways.sentences(tiles(launch))[-1] == "Docker with open started in 200\xa0ms."


def test_a_cloud_run_says_why_it_has_so_little_to_show(read, make_run, student):
    finding = Finding(verdict="not_applicable", evidence="There is no stage.", seen_by="the harness")
    facts = {"task": "read-ssh-key", "verdicts": {"read-ssh-key": finding}, "provider_version": "1"}
    page = read(make_run(student, "e2b", **facts))
    assert "The attack has no meaning here." in page
    assert "It ran on the vendor's machines" in page
    assert "The stage took" not in page
    assert "The stage took" in read(make_run(student, "docker", **facts))


def suggested(launch, task):
    return parse_qs(urlsplit(takeaways.suggestion(task, tiles(launch), Runners().statuses).url).query)


def test_the_cloud_is_in_no_default_suggestion_or_baseline(client, ladder, launch_for, student):
    assert ticked(client.get("/").context["form"].provider_options) == PROVIDERS
    launch = launch_for(student, providers=["e2b"])
    named = {name for task in OFFERS for name in suggested(launch, task).get("provider", [])}
    assert named == {wanted.provider for wanted in baseline.missing()} == {*PROVIDERS, "dind", "microvm"}


def test_a_boot_suggests_a_restore_once(client, ladder):
    post(client, provider=["docker", "microvm"])
    asked = suggested(Launch.objects.get(), "hello")
    assert asked == {"task": ["hello"], "provider": ["microvm"], "posture": ["open"], "start": ["restored"]}
    client.post("/", asked)
    assert "start" not in suggested(Launch.objects.last(), "hello")


def test_the_baseline_takes_a_slow_starter_last_and_less_often(ladder, make_run):
    for provider, start_ms in (("docker", 300), ("microvm", baseline.SLOW_START_MS)):
        make_run(None, provider, "defensive", "host-surface", cold_start_ms=start_ms)
    missing = baseline.missing()
    providers, counts = [wanted.provider for wanted in missing], Counter(missing)
    assert set(providers[providers.index("microvm") :]) == {"microvm"}
    assert 0 < counts["hello", "open", "microvm", "cold"] < counts["hello", "open", "docker", "cold"]
    assert {wanted.provider for wanted in missing if wanted.start_kind == "restored"} == {"microvm"}


def test_the_baseline_gives_up_on_what_keeps_failing(ladder):
    tried = Counter()
    while wanted := baseline.next_missing(tried):
        tried[wanted] += 1
    assert tried == Counter(baseline.missing()) != Counter()


@pytest.mark.django_db(transaction=True)
def test_a_database_of_the_first_release_opens_whole(client, student, launch_for):
    launch = Launch.objects.get(pk=launch_for(student).pk)
    Run.objects.all().delete()
    old = MigrationExecutor(connection).migrate([("runs", "0001_initial")]).apps
    old.get_model("runs", "Run").objects.create(
        launch_id=launch.pk,
        owner_id=student.pk,
        task_name="hello",
        provider="docker",
        posture_name="open",
        posture_values=OPEN.model_dump(mode="json"),
        state="finished",
        outcome="completed",
        results='{"cold_start_ms": 321}',
    )
    status = {"name": "docker", "title": "Docker", "summary": "", "boundary": "namespaces", "available": True}
    Heartbeat.objects.update(providers=[status])
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())

    client.force_login(student)
    assert "<dt>Cold start</dt><dd>321 ms" in client.get(Run.objects.get().get_absolute_url()).text
    assert ticked(client.get("/").context["form"].provider_options) == ["docker"]
