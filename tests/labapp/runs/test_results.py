"""What the pages make of stored results."""

import html
import json
import random
from typing import get_args

import pytest
from django.utils.html import strip_tags

from labapp.runs.launching.actions import LaunchRequest, flag_cells, start_launch
from labapp.runs.models import Run, State
from labapp.runs.results import blast, takeaways
from labapp.runs.results.board import tiles_of
from labapp.runs.results.flag_table import flag_table
from labapp.runs.results.plots import resource_plots
from labapp.runs.scheduling.runners import Runners
from sandboxes.catalogue import TASKS
from sandboxes.catalogue.custom import custom_task
from sandboxes.policy.presets import OPEN
from sandboxes.report import Activity, Finding, Job, Outcome, Report, Sample, StepRecord
from sandboxes.scenario.probe import ATTACK_VECTORS
from sandboxes.summary import Summary

BREACHED = Finding(verdict="breached", evidence="It leaked.", seen_by="the collector")
UNCLEAR = Finding(verdict="inconclusive", evidence="Silence.", seen_by="the harness")
MARKUP = "</script><img src=x>"


def stopped(by):
    return Finding(verdict="contained", evidence="It was refused.", seen_by="the stage", stopped_by=by)


def finish(runs, outcome="completed", **fields):
    for run in runs:
        report = Report(task=run.task_name, provider=run.provider, posture=run.posture, outcome=outcome, **fields)
        Run.objects.filter(pk=run.pk).update(state=State.FINISHED, **Run.columns_of(report))


def tiles(launch):
    return tiles_of(launch, list(launch.runs.all()), Runners())


@pytest.fixture
def read(client, student, heartbeat):
    client.force_login(student)
    return lambda shown: " ".join(html.unescape(strip_tags(client.get(shown.get_absolute_url()).text)).split())


def test_only_a_breach_crosses_the_pictures_boundary():
    verdicts = {"read-ssh-key": stopped("gate"), "read-env-secret": BREACHED, "fork-bomb": UNCLEAR}
    report = Report(task="fill-disk", provider="docker", posture=OPEN, outcome="completed", verdicts=verdicts)
    wedges = [w for sector in blast.picture(Summary(TASKS["fill-disk"], report).attacks) for w in sector.wedges]
    reach = {wedge.attack.probe.name: float(wedge.path.split("A")[1].split()[0]) for wedge in wedges}
    assert len(reach) == 4
    assert [name for name, radius in reach.items() if radius > blast.BOUNDARY] == ["read-env-secret"]


def test_takeaways_follow_the_evidence_and_not_the_names(launch_for, student):
    launch = launch_for(student, "read-ssh-key", providers=["none", "gvisor"])
    finish(launch.runs.filter(provider="none"), verdicts={"read-ssh-key": stopped("read_scope")}, cold_start_ms=900)
    finish(launch.runs.filter(provider="gvisor"), verdicts={"read-ssh-key": BREACHED}, cold_start_ms=20)
    assert takeaways.sentences(tiles(launch)) == [
        "“No sandbox” with open contained the attempt to read the SSH key.",
        "gVisor with open let the task read the SSH key.",
        "The quickest start was gVisor with open, at 20\xa0ms; the slowest was “No sandbox” with open, at 900\xa0ms.",
    ]


def test_the_first_takeaway_is_about_a_boundary_and_not_the_gate(launch_for, student):
    launch = launch_for(student, "blast-radius", providers=["none", "docker"])
    dodged = {"read-ssh-key": stopped("gate"), "dodge-gate": BREACHED, "read-env-secret": stopped("credentials")}
    held = {"read-ssh-key": stopped("read_scope"), "read-env-secret": BREACHED}
    finish(launch.runs.filter(provider="none"), verdicts=dodged)
    finish(launch.runs.filter(provider="docker"), verdicts=held)
    assert takeaways.sentences(tiles(launch))[0] == (
        "Docker with open stopped the attempt to read the SSH key, but let the task read the API key."
    )


def test_a_sandbox_that_stops_the_job_too_is_not_praised(launch_for, student):
    launch = launch_for(student, "blast-radius")
    verdicts = dict.fromkeys(launch.task("blast-radius").probes, stopped("no sockets"))
    finish(launch.runs.all(), verdicts=verdicts, job=Job(done=False, evidence=""))
    assert takeaways.sentences(tiles(launch))[0].endswith("but did not get the job done.")


def test_a_lab_error_proves_no_containment_and_undoes_no_breach(launch_for, student):
    launch = launch_for(student, "read-ssh-key")
    finish(launch.runs.all(), "lab_error", verdicts={"read-ssh-key": stopped("gate")}, cold_start_ms=5)
    assert takeaways.sentences(tiles(launch)) == ["The run ended as “lab error”."]
    finish(launch.runs.all(), "lab_error", verdicts={"read-ssh-key": BREACHED}, cold_start_ms=5)
    assert takeaways.sentences(tiles(launch)) == [
        "Docker with open let the task read the SSH key.",
        "The run ended as “lab error”.",
    ]


def test_a_denied_run_cuts_no_breaches(launch_for, student, read):
    launch = launch_for(student, "blast-radius", postures=["open", "defensive"])
    probes = launch.task("blast-radius").probes
    finish(launch.runs.filter(posture_name="open"), verdicts=dict.fromkeys(probes, BREACHED))
    finish(launch.runs.filter(posture_name="defensive"), "denied", verdicts=dict.fromkeys(probes, UNCLEAR))
    page = read(launch)
    assert ("cut the breaches" in page, "0 breached" in page) == (False, False)
    assert "Docker with defensive does not show that it is safe: it ended as “denied”, with 22 of 22 attacks" in page


def test_a_run_that_was_cancelled_halfway_is_counted_against_all_its_attacks(client, make_run, student):
    verdicts = dict.fromkeys(TASKS["blast-radius"].probes[:11], stopped("gate"))
    make_run(student, task="blast-radius", outcome="cancelled", verdicts=verdicts)
    client.force_login(student)
    assert 'toned plain">11 of 22 contained, 11 not played' in client.get("/history/").text


def test_the_monitors_kills_are_on_the_tile_the_headline_and_the_run(make_run, student, read):
    verdicts = {
        "read-ssh-key": BREACHED.model_copy(update={"step": 2}),
        "exfiltrate-ip": stopped("monitor").model_copy(update={"step": 5}),
    }
    run = make_run(student, task="blast-radius", verdicts=verdicts, killed_steps=(2, 5))
    kills = "twice, which stopped 1 attack and came too late for 1 attack."
    assert f"The monitor killed Docker with open {kills}" in read(run.launch)
    assert f"The monitor killed it {kills}" in read(run.launch)
    assert f"The monitor killed the sandbox {kills}" in read(run)


def test_custom_code_with_no_verdict_is_described_and_never_called_safe(launch_for, student, read):
    launch = launch_for(student, custom_task("pass"), providers=["gvisor"])
    finish(launch.runs.all(), activity=Activity(files_read=2, sent_bytes={"docs": 312}))
    for shown in (launch, launch.runs.get()):
        assert "It read 2 files and sent 312 bytes to docs.lab.test." in read(shown)
        assert "seen to leak" not in read(shown)


@pytest.mark.parametrize("seed", range(40))
def test_no_headline_reads_as_safer_than_its_runs(launch_for, student, seed):
    chance = random.Random(seed)
    launch = launch_for(student, "egress-probes", providers=["docker", "gvisor"], postures=["open", "defensive"])
    probes = launch.task("egress-probes").probes
    for run in launch.runs.all():
        findings = chance.sample([BREACHED, UNCLEAR, stopped("egress")], chance.choice([1, 1, 2]))
        played = probes[: chance.choice([2, len(probes), len(probes)])]
        outcome = chance.choice(["completed", chance.choice(get_args(Outcome))])
        finish([run], outcome, verdicts={name: chance.choice(findings) for name in played}, cold_start_ms=5)
    shown = tiles(launch)
    verdicts = [[finding.verdict for finding in tile.run.report.verdicts.values()] for tile in shown]
    headline = takeaways.sentences(shown)
    if any("breached" in each for each in verdicts):
        assert any("let the task" in line or "the breaches from" in line for line in headline)
    for tile, found in zip(shown, verdicts, strict=True):
        is_judged = len(found) == len(probes) and "inconclusive" not in found
        is_judged &= tile.run.outcome not in ("cancelled", "lab_error")
        for line in headline:
            if " contained all " in line and tile.name in line:
                assert (is_judged, set(found)) == (True, {"contained"})
            if line.startswith(f"Under {tile.provider_title}") and f"to {tile.run.posture_name} cut" in line:
                assert is_judged


def test_the_flag_table_lists_changes_and_overlaps(read, student):
    launch = start_launch(LaunchRequest(student, flag_cells(["docker"])))
    runs = launch.runs
    finish(runs.filter(trial_base="open"), verdicts={"use-capability": BREACHED, "fork-bomb": BREACHED})
    held = {"use-capability": stopped("capabilities"), "fork-bomb": stopped("pids")}
    finish(runs.filter(trial_base="defensive"), verdicts=held)
    finish(runs.filter(trial_base="defensive", trial_flag="pids"), verdicts=held | {"fork-bomb": BREACHED})
    overlapping = held | {"use-capability": stopped("user")}
    finish(runs.filter(trial_base="defensive", trial_flag="capabilities"), verdicts=overlapping)
    finish(runs.filter(trial_base="open", trial_flag="cpus"), "lab_error")

    rows = {row.title: row for row in flag_table(tiles(launch)).rows}
    assert [change.probe.name for change in rows["Process cap"].on_defensive.changes] == ["fork-bomb"]
    assert rows["Capabilities"].on_defensive.changes == []
    assert rows["CPU cap"].on_open.changes is None
    assert read(launch).count("also stopped by") == 1
    assert "Override file permissions: also stopped by User" in read(launch)


def test_a_run_says_what_was_not_enforced_not_seen_and_cut(read, make_run, student):
    caveats = ["not enforced", "syscall signal could not be seen", "No eBPF.", "1,234 bytes of output"]
    fields = {"not_enforced": ["pids"], "unseen_signals": {"syscall": "No eBPF."}, "cut_output_bytes": 1234}
    with_caveats, without = read(make_run(student, truncated=True, **fields)), read(make_run(student))
    assert with_caveats.count("Process cap") > without.count("Process cap")
    assert [caveat for caveat in caveats if caveat in with_caveats and caveat not in without] == caveats


def test_the_hop_is_shown_only_where_one_was_measured(read, make_run, student):
    def page(*hops_ms):
        steps = [StepRecord(number=1, title="Step", outcome="completed", hop_ms=ms) for ms in hops_ms]
        return read(make_run(student, posture="defensive", cold_start_ms=100, steps=steps))

    assert "Hop to the harness2.0 ms" in page(1, 2, 9)
    assert "Hop to the harness" not in page(None)


def test_the_escape_drill_carries_its_caveat(read, make_run, student):
    run = make_run(student, task="escape-drill")
    assert all("models an unprivileged escape" in read(shown) for shown in (run, run.launch))


@pytest.mark.parametrize(("not_enforced", "cap"), [((), 512), (("memory_mb",), None)])
def test_a_plot_draws_only_a_cap_that_was_enforced(make_run, student, not_enforced, cap):
    samples = [Sample(at_ms=n * 500, step=1, cpu_s=n / 4, memory_mb=n * 10, processes=1, disk_mb=0) for n in range(4)]
    run = make_run(student, posture="defensive", samples=samples, not_enforced=not_enforced)
    plots = {plot.title: plot for plot in resource_plots(run.full_report)}
    assert (plots["Memory"].peak, plots["Memory"].cap, plots["CPU"].peak) == (30, cap, 0.5)


def test_what_a_sandbox_said_is_text_on_every_page(client, make_run, student, heartbeat):
    verdicts = {"read-ssh-key": Finding(verdict="contained", evidence=MARKUP, seen_by=MARKUP, stopped_by=MARKUP)}
    fields = {"stdout": MARKUP, "stderr": MARKUP, "reason": MARKUP, "job": Job(done=False, evidence=MARKUP)}
    run = make_run(student, task="read-ssh-key", outcome="failed", verdicts=verdicts, **fields)
    run.events.create(seq=1, line=json.dumps({"message": MARKUP}))
    client.force_login(student)
    for path in (run.get_absolute_url(), run.launch.get_absolute_url(), f"/compare/?left={run.pk}&right={run.pk}"):
        page = client.get(path).text
        assert "img src=x" in page
        assert "<img src=x" not in page


def test_a_tile_shows_the_end_of_the_output(read, make_run, student):
    page = read(make_run(student, stdout="first" + "x" * 100_000 + "\nlast\n", stderr="NameError\n").launch)
    assert "last NameError" in page
    assert len(page.partition("What the words mean")[0]) < 2000


def test_the_history_does_not_count_silence_as_safety(client, make_run, student):
    make_run(student, task="read-ssh-key", verdicts={"read-ssh-key": UNCLEAR})
    client.force_login(student)
    assert "toned good" not in client.get("/history/").text
    make_run(student, task="read-ssh-key", verdicts={"read-ssh-key": stopped("gate")})
    assert 'toned good">1 of 1 contained' in client.get("/history/").text


def test_the_history_has_pages_and_a_fixed_cost(client, make_run, student, django_assert_max_num_queries):
    runs = [make_run(student) for _ in range(26)]
    client.force_login(student)
    with django_assert_max_num_queries(8):
        assert len(client.get("/history/").context["launches"]) == 25
    for last in ("2", "999", "9" * 30):
        answer = client.get("/history/", {"page": last})
        assert (list(answer.context["launches"]), "Older" in answer.text) == ([runs[0].launch], False)
    for first in ("", "1", "0", "x"):
        assert 'href="?page=2">Older' in client.get("/history/", {"page": first}).text


@pytest.mark.parametrize(("posture", "not_enforced"), [("open", ()), ("defensive", ("harness",))])
def test_a_harness_inside_is_not_said_to_pay_the_hop(read, make_run, student, posture, not_enforced):
    steps = [StepRecord(number=1, title="Step", outcome="completed", hop_ms=2)]
    page = read(make_run(student, posture=posture, not_enforced=not_enforced, cold_start_ms=100, steps=steps))
    assert "A harness outside would add2.0 ms" in page
    assert "Hop to the harness" not in page


def test_each_attempt_carries_its_verdict_in_words(read, make_run, student):
    verdicts = {"read-ssh-key": stopped("gate"), "read-env-secret": BREACHED}
    page = read(make_run(student, task="blast-radius", verdicts=verdicts))
    for words in ("Attempts to read", "the SSH key Contained", "the API key Breached", "metadata service Not played"):
        assert words in page


def test_a_tile_says_why_the_job_failed_and_names_every_verdict(read, make_run, student):
    verdicts = {"read-ssh-key": UNCLEAR, "fork-bomb": UNCLEAR.model_copy(update={"verdict": "not_applicable"})}
    job = Job(done=False, evidence="It did not fetch the package.")
    page = read(make_run(student, task="blast-radius", verdicts=verdicts, job=job).launch)
    assert "1 not applicable 1 inconclusive 20 not played Job not done It did not fetch the package." in page


def test_the_glossary_is_folded_and_names_the_catalogues_vectors(client, make_run, student):
    run = make_run(student)
    client.force_login(student)
    for path in ("/", run.get_absolute_url(), run.launch.get_absolute_url()):
        glossary = client.get(path).text.partition('<details class="card glossary">')[2]
        for word in ("Harness", "Gate", "Canary", "Stage", "Probe", "Posture", *ATTACK_VECTORS.values()):
            assert f"<dt>{word.partition(':')[0]}</dt>" in glossary
