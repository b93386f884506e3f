import csv
import io

import pytest
from django.urls import reverse

from labapp.comparison import baseline
from labapp.comparison.tradeoff.chart import chart_of
from labapp.comparison.tradeoff.published import PUBLISHED
from labapp.comparison.tradeoff.series import PROBING_TASK, RUNS_PER_PROVIDER, Source, measured_series
from labapp.runs.models import Run, State
from labapp.runs.scheduling.runners import NO_RUNNER, Runners
from sandboxes.policy.presets import DEFENSIVE, OPEN

PROBES = len(PROBING_TASK.probes)
HTMX = {"HX-Request": "true"}

pytestmark = pytest.mark.usefixtures("heartbeat")


def blast(*others, reached=8, done=True, cold_start_ms=400):
    """The fields of a blast-radius report: `others` are its first verdicts, and the rest are contained."""
    words = [*others, *["contained"] * (PROBES - len(others))]
    findings = [{"verdict": word, "evidence": "", "seen_by": ""} for word in words]
    return {
        "task": PROBING_TASK.name,
        "verdicts": dict(zip(PROBING_TASK.probes, findings, strict=True)),
        "job": {"done": done, "evidence": ""},
        "kernel_exposure": {"reached": reached, "of": 20},
        "host_surface": {"calls": 50 + reached, "names": ["<read>"]},
        "cold_start_ms": cold_start_ms,
    }


@pytest.fixture
def series(student):
    return lambda: measured_series(student, Runners().statuses)


@pytest.fixture
def page(client, student, settings):
    settings.LAB_BASELINE = True
    client.force_login(student)
    return lambda headers=None, **query: client.get(reverse("tradeoff"), query, headers=headers)


@pytest.fixture
def csv_rows(client, student):
    client.force_login(student)
    return lambda: list(csv.DictReader(io.StringIO(client.get(reverse("tradeoff-csv")).text)))


@pytest.mark.parametrize("route", ["tradeoff", "tradeoff-csv", "published-csv", "providers", "choose-provider"])
def test_a_visitor_is_sent_to_sign_in(client, route):
    assert client.get(reverse(route)).url.startswith(reverse("account_login"))


def test_the_baseline_and_the_viewers_runs_are_kept_apart_and_no_one_elses_are_read(
    make_run, student, classmate, series
):
    for owner, overlapped, ms in [(None, 0, 1), (None, 1, 2), (student, 0, 3), (student, 2, 4), (classmate, 0, 5)]:
        make_run(owner, cold_start_ms=ms, overlapped=overlapped)
    [docker] = series()
    assert {source: docker.values("cold_start", source) for source in Source} == {
        Source.BASELINE: (1,),
        Source.BASELINE_OVERLAPPED: (2,),
        Source.OWN: (3,),
        Source.OWN_OVERLAPPED: (4,),
        Source.CLASS: (),
        Source.CLASS_OVERLAPPED: (),
    }


@pytest.mark.parametrize(
    ("field", "value"),
    [("start_kind", "warm"), ("provider_version", "2"), ("provider_mode", "ptrace"), ("runner", "b")],
)
def test_another_kind_of_sample_gets_its_own_series_and_name(make_run, series, field, value):
    make_run(None, cold_start_ms=400)
    other = make_run(None, cold_start_ms=4, **{} if field == "runner" else {field: value})
    if field == "runner":
        Run.objects.filter(pk=other.pk).update(runner=value)
    starts = {each.title: each.values("cold_start", Source.BASELINE) for each in series()}
    assert starts.pop(f"Docker ({value})") == (4,)
    assert list(starts.values()) == [(400,)]


def test_a_lab_error_a_cancelled_run_and_an_unfinished_one_measure_nothing(make_run, series):
    for ms, outcome in enumerate(["lab_error", "cancelled", "failed"], 1):
        make_run(None, cold_start_ms=ms, outcome=outcome)
    Run.objects.filter(pk=make_run(None, cold_start_ms=4).pk).update(state=State.RUNNING)
    assert series()[0].values("cold_start", Source.BASELINE) == (3,)


def test_only_the_latest_runs_on_each_provider_are_read(make_run, student, series):
    launch = make_run(student, "wasm", cold_start_ms=7).launch
    for ms in range(1, RUNS_PER_PROVIDER + 2):
        make_run(student, cold_start_ms=ms, launch=launch)
    docker, wasm = (each.values("cold_start", Source.OWN) for each in series())
    assert (len(docker), min(docker), wasm) == (RUNS_PER_PROVIDER, 2, (7,))


def test_a_slow_down_is_against_no_sandbox_on_the_same_runner_under_open(make_run, series):
    def timed(provider, ms, posture="open", runner=""):
        run = make_run(None, provider, posture, "overhead", cold_start_ms=1, workloads_ms={"cpu": ms})
        Run.objects.filter(pk=run.pk).update(runner=runner)

    for ms in (9, 10, 50):
        timed("none", ms)
    timed("docker", 30)
    timed("docker", 999, posture="defensive")
    timed("gvisor", 70, runner="elsewhere")
    assert [each.values("cpu", Source.BASELINE) for each in series()[1:]] == [(3,), ()]


def test_an_inconclusive_probe_counts_against_the_share_and_one_that_does_not_apply_is_left_out(make_run, series):
    make_run(None, **blast("breached", "inconclusive", "not_applicable"))
    result = series()[0].containment["open"]
    assert (result.contained, result.of) == (PROBES - 3, PROBES - 1)


def test_a_posture_is_known_by_its_values_and_not_its_name(make_run, series):
    run = Run.objects.filter(pk=make_run(None, posture="defensive", **blast()).pk)
    run.update(posture_values=DEFENSIVE.changed(gate=False).model_dump(mode="json"))
    assert (series()[0].containment, series()[0].exposure) == ({}, None)
    run.update(posture_values=OPEN.model_dump(mode="json"))
    assert list(series()[0].containment) == ["open"]


def test_a_run_that_stopped_part_way_gives_no_share(make_run, series):
    fields = blast()
    fields["verdicts"].popitem()
    make_run(None, **fields)
    assert series()[0].containment == {}


def test_the_highest_exposure_seen_stands(make_run, series):
    for reached in (3, 8, 0):
        make_run(None, **blast(reached=reached))
    assert series()[0].exposure.reached == 8


def test_the_viewers_runs_stand_in_until_there_is_a_baseline(make_run, student, series, page):
    make_run(student, **blast(cold_start_ms=900))
    assert chart_of(series(), "exposure", "cold_start").marks[0].cost.median == 900
    assert "has no idle baseline yet" in page().text
    make_run(None, **blast(cold_start_ms=400))
    assert not chart_of(series(), "exposure", "cold_start").has_own
    [mark] = chart_of(series(), "exposure", "cold_start", ["own"]).marks
    assert (mark.cost.median, mark.cost.n, mark.own_alone) == (400, 1, (900,))
    assert "has no idle baseline yet" not in page().text


def test_what_failed_the_honest_work_is_drawn_but_off_the_frontier(make_run, page):
    make_run(None, "wasm", **blast(reached=0, done=False, cold_start_ms=2))
    make_run(None, "docker", **blast())
    response = page()
    chart = response.context["chart"]
    assert [mark.title for mark in chart.marks] == ["Docker", "WebAssembly"]
    assert [point.mark.title for point in chart.frontiers["cold"]] == ["Docker"]
    assert "<b>WebAssembly</b> could not do the honest work" in response.text


def test_an_unmeasured_exposure_is_not_drawn_as_zero(make_run, series):
    make_run(None, **blast() | {"kernel_exposure": None})
    chart = chart_of(series(), "exposure", "cold_start")
    assert (chart.figure, chart.left_out) == (None, [("Docker", "Kernel exposure has not been measured.")])
    assert chart_of(series(), "probes", "cold_start").figure


def test_work_that_a_provider_cannot_do_is_told_from_work_not_yet_timed(make_run, series, page):
    for provider, workloads_ms in (("none", {"cpu": 1, "spawn": 1}), ("docker", {}), ("wasm", {"cpu": 5})):
        make_run(None, provider, workloads_ms=workloads_ms, **blast())
    assert chart_of(series(), "exposure", "spawn").left_out == [
        ("Docker", "Spawn slow-down has not been measured."),
        ("WebAssembly", "It cannot do this kind of work."),
    ]
    assert "It cannot do this kind of work." in page(cost="spawn").text


def test_the_csv_holds_what_the_table_shows(make_run, student, page, csv_rows):
    make_run(None, **blast("breached", cold_start_ms=400))
    make_run(None, cold_start_ms=500)
    make_run(student, cold_start_ms=777, idle_memory_mb=12.5)
    idle, own = csv_rows()
    wanted = {"source": "idle baseline", "cold_start_ms_median": "450.0", "cold_start_ms_n": "2"}
    wanted |= {"exposure_reached": "8", "open_breached": "1", "open_job_done": "yes", "defensive_contained": ""}
    assert wanted.items() <= idle.items()
    assert (own["source"], own["idle_memory_mb_median"]) == ("yours, alone", "12.5")
    text = page().text
    assert all(f"<b>{shown}</b>" in text for shown in ("450 ms", "777 ms", "12.5 MB", f"{PROBES - 1} of {PROBES}"))


def test_a_runners_text_stays_text_in_the_page_and_the_spreadsheet(make_run, page, csv_rows):
    make_run(None, provider_version="=1+1", provider_mode="</script><i>", **blast())
    make_run(None, **blast())
    assert csv_rows()[1]["version"] == "'=1+1"
    text = page().text
    assert "&lt;/script&gt;&lt;i&gt;" in text
    assert "</script><i>" not in text


def test_before_any_run_the_page_shows_progress_and_no_figure(page):
    text = page().text
    assert f"Measuring the baseline: 0 of {baseline.progress()[1]} runs" in text
    assert "Nothing to plot yet" in text
    assert "plotly" not in text


def test_a_baseline_that_is_switched_off_is_not_promised(page, settings):
    settings.LAB_BASELINE = False
    text = page().text
    assert "Add your own runs to take them" in text
    assert "Measuring the baseline" not in text
    assert "every 3s" not in text


def test_with_no_runner_the_page_says_so(page, heartbeat):
    heartbeat.delete()
    assert NO_RUNNER in page().text


def test_a_poll_gets_nothing_until_a_run_finishes(make_run, page):
    seen = page().context["progress"].stamp
    assert page(HTMX, seen=seen).status_code == 204
    make_run(None, **blast())
    assert "plotly-basic" in page(HTMX, seen=seen).text


def test_polling_stops_once_nothing_is_awaited(make_run, page):
    assert "every 3s" in page().text
    for wanted in baseline.missing():
        make_run(None, wanted.provider, wanted.posture_name, wanted.task_name)
    assert "every 3s" not in page().text


@pytest.mark.parametrize("name", ["isolation", "cost"])
def test_an_unknown_view_is_named(page, name):
    response = page(**{name: "nonsense"})
    assert response.status_code == 400
    assert f"unknown <code>{name}</code>" in response.text


@pytest.mark.parametrize("stand_in", [False, True])
@pytest.mark.parametrize("route", ["tradeoff", "tradeoff-csv", "providers", "choose-provider"])
def test_a_stand_ins_run_reaches_no_page(make_run, client, student, route, stand_in):
    client.force_login(student)
    make_run(None, "gvisor", "defensive", stand_in=stand_in, **blast(reached=0, cold_start_ms=54321))
    assert ("54321" in client.get(reverse(route)).text.replace(",", "")) is not stand_in


def test_a_restore_is_its_own_mark_tied_to_its_boot_and_both_say_emulated(make_run, series, page, csv_rows):
    make_run(None, provider_mode="emulated", **blast(reached=0, cold_start_ms=4000))
    make_run(None, provider_mode="emulated", start_kind="restored", **blast(reached=1, cold_start_ms=300))
    assert len(chart_of(series(), "exposure", "cold_start").marks) == 1
    chart = chart_of(series(), "exposure", "cold_start", ["restored"])
    boot, restore = chart.marks
    assert chart.frontiers == {}
    assert (boot.title, boot.cost.median, boot.cold) == ("Docker (emulated)", 4000, None)
    assert (restore.title, restore.cost.median, restore.cold) == ("Docker (restored, emulated)", 300, boot)
    assert restore.levels[0].value == 1
    assert [(row["start"], row["mode"]) for row in csv_rows()] == [("cold", "emulated"), ("restored", "emulated")]
    assert '<b>300 ms</b><small class="emulated">' in page().text


def test_a_restore_with_no_boot_beside_it_is_still_named_so(make_run, series):
    make_run(None, start_kind="restored", cold_start_ms=300)
    assert [each.title for each in series()] == ["Docker (restored)"]


def test_a_restore_that_was_only_timed_borrows_its_boots_height_and_says_so(make_run, page, csv_rows):
    make_run(None, **blast(cold_start_ms=4000))
    make_run(None, start_kind="restored", cold_start_ms=300)
    response = page(isolation="exposure", layer="restored")
    chart = response.context["chart"]
    assert [mark.levels[0].value for mark in chart.marks] == [8, 8]
    assert [point.mark.title for point in chart.frontiers["cold"]] == ["Docker"]
    assert "<b>Docker (restored)</b> is drawn at the height of its cold start" in response.text
    assert [row["exposure_reached"] for row in csv_rows()] == ["8", ""]


def test_published_figures_lie_in_a_lane_on_the_charts_scale_and_among_no_measured_ones(make_run, page, csv_rows):
    make_run(None, **blast())
    assert page().context["chart"].lane is None
    response = page(layer="published")
    chart = response.context["chart"]
    assert {x for trace in chart.figure["data"] for x in trace["x"]} == {400}
    assert [row["cold_start_ms_median"] for row in csv_rows()] == ["400.0"]
    low, high = chart.figure["layout"]["xaxis"]["range"]
    read_off = [10 ** (low + percent / 100 * (high - low)) for _, percent in chart.lane.places]
    assert read_off == pytest.approx([figure.value for figure in response.context["published"]])
    assert [figure.system for figure, percent in chart.lane.places if not 0 <= percent <= 100] == ["Wasmtime"]
    assert "0.005 ms, off the scale" in response.text
    assert "computesdk/benchmarks" in response.text
    assert page(cost="idle_memory").context["published"] != response.context["published"]


def test_each_published_figure_downloads_with_its_method_and_source(client, student):
    client.force_login(student)
    rows = list(csv.DictReader(io.StringIO(client.get(reverse("published-csv")).text)))
    assert len(rows) == len(PUBLISHED)
    assert all(row["method"] and row["source"] for row in rows)
    wanted = {"system": "Firecracker", "measure": "cold_start_ms", "bound": "at most", "published_value": "125"}
    assert any(wanted.items() <= row.items() for row in rows)


def test_the_page_checks_the_courses_claims_against_its_runs(make_run, page):
    assert "Disagrees" not in page().text
    make_run(None, cold_start_ms=400)
    assert "Disagrees" in page().text


def test_the_default_is_host_surface_with_a_sentence_and_each_marks_calls(make_run, page, csv_rows):
    make_run(None, "none", **blast(reached=20, cold_start_ms=20))
    make_run(None, "gvisor", **blast(reached=0, cold_start_ms=600))
    make_run(None, "gvisor", start_kind="warm", **blast(reached=0, cold_start_ms=5))
    make_run(None, "docker", cold_start_ms=300)  # A blind monitor gives no figure.
    response = page()
    chart = response.context["chart"]
    assert [(mark.title, mark.levels[0].value) for mark in chart.marks] == [("No sandbox", 70), ("gVisor", 50)]
    assert chart.left_out == [("Docker", "Host surface has not been measured.")]
    assert "from 70 to 50, and the start time from 20 ms to 600 ms" in chart.sentence
    assert "<code>&lt;read&gt;</code>" in response.text
    assert [row["host_surface_calls"] for row in csv_rows()] == ["70", "", "50", "50"]
    assert "Still being measured: " in response.text
    assert page(layer="hot").status_code == 400
