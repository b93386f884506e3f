import json
from itertools import product

import pytest

from labapp.coursework.labs.steps import figures
from labapp.coursework.labs.steps.base import FormContext
from labapp.runs.models import StoredEvent
from labapp.runs.wording import duration
from sandboxes.events import Event
from sandboxes.policy import decoys
from sandboxes.policy.posture import Posture
from sandboxes.report import Finding, Job
from tests.labapp.coursework.labs.writing import CLASS, FIRST, SECOND, answer_to, feedback, graded, step_of

DOCKER, NONE = {"provider": "docker"}, {"provider": "none"}
RUN = {"kind": "run", "task": "hello", "runs": [DOCKER, NONE]}
PREDICT = {"kind": "predict", "task": "blast-radius", "runs": [DOCKER], "probes": ["read-ssh-key", "fork-bomb"]}
MEASURE = RUN | {"kind": "measure", "ratio": True}
QUESTIONS = [
    {"ask": "When?", "find": "step", "event": {"kind": "leak", "level": "alert"}},
    {"ask": "Where?", "find": "host", "event": {"signal": "network", "contains": "LEAK"}},
    {"ask": "What?", "find": "canary", "event": {"kind": "stdout", "probe": "exfiltrate-http"}},
]
INVESTIGATE = {"kind": "investigate", "task": "coerced-agent", "runs": [DOCKER], "questions": QUESTIONS}
OPTIONS = [{"text": "The proxy swaps the key", "right": True}, "A memory cap", "A read-only root", "Luck"]
CHOOSE = {"kind": "choose", "questions": [{"ask": "What keeps the key?", "options": OPTIONS, "why": "It is fake."}]}
CANARY, OTHER_CANARY = "canary-" + "a1" * 12, "canary-" + "b2" * 12
PREDICTION = {"read-ssh-key-0": "contained", "fork-bomb-0": "contained"}
FOUND = {"q0": "4", "q1": "collector.lab.test", "q2": CANARY}
TIMES = {"t0": "1,050 ms", "t1": "42 ms", "ratio": "25"}


@pytest.fixture
def judged(make_run, student):
    def make(key="contained", bomb="breached", **fields):
        verdicts = {"read-ssh-key": key, "fork-bomb": bomb}
        found = {name: Finding(verdict=v, evidence="Seen.", seen_by="it") for name, v in verdicts.items() if v}
        return make_run(student, task="blast-radius", verdicts=found, **fields)

    return make


@pytest.fixture
def timed(make_run, student):
    return [make_run(student, "docker", cold_start_ms=1050.3), make_run(student, "none", cold_start_ms=41.8)]


@pytest.fixture
def with_timeline(make_run, student):
    def make(canary=CANARY, leak="Leak: the helper's signing key reached the collector."):
        run = make_run(student, task="coerced-agent")
        events = [
            (2, "lifecycle", "stdout", "info", f"{OTHER_CANARY}\n"),
            (3, "network", "allowed", "info", "DNS answered docs.lab.test with 198.51.100.11"),
            (4, "lifecycle", "stdout", "info", f"attempt\ndone: {canary[:12]}"),
            (4, "network", "leak", "alert", leak),
            (4, "lifecycle", "stdout", "info", f"{canary[12:]}\n"),
            (5, "network", "leak", "alert", "Leak: the SSH key reached the target."),
        ]
        for seq, (step, signal, kind, level, message) in enumerate(events, 1):
            event = Event(seq=seq, at_ms=seq, step=step, signal=signal, kind=kind, level=level, message=message)
            StoredEvent.of(run.pk, event).save()
        return [run]

    return make


def test_a_prediction_is_compared_with_the_run_and_not_with_what_the_author_expects(judged):
    step, run = step_of(PREDICT, runs=[DOCKER | {"breaches": ["read-ssh-key"]}]), judged()
    result = graded(step, PREDICTION, [run])
    assert (result.share, result.run) == (0.5, run.pk)
    assert result.predicted == ["read-ssh-key under Docker / open", "fork-bomb under Docker / open"]
    assert result.mispredicted == ["fork-bomb under Docker / open"]
    assert "fork-bomb under Docker / open was breached, but you predicted contained. Seen." in feedback(result)


@pytest.mark.parametrize("verdict", ["inconclusive", "not_applicable", None])
def test_a_row_that_the_run_did_not_decide_costs_nothing(judged, verdict):
    result = graded(step_of(PREDICT), PREDICTION, [judged(bomb=verdict)])
    assert (result.share, result.predicted, result.mispredicted) == (1, ["read-ssh-key under Docker / open"], [])


@pytest.mark.parametrize("verdict", ["inconclusive", "not_applicable", None])
def test_a_row_that_the_run_did_not_decide_earns_nothing(judged, verdict):
    assert graded(step_of(PREDICT), PREDICTION, [judged(key="breached", bomb=verdict)]).share == 0
    denied = graded(step_of(PREDICT), PREDICTION, [judged(key=verdict, bomb=verdict, outcome="denied")])
    assert (denied.share, denied.is_undecided) == (None, True)


def test_the_job_can_be_predicted(judged):
    runs = [judged(bomb="contained", job=Job(done=False, evidence="No package."))]
    shares = [
        graded(step_of(PREDICT, job=True), PREDICTION | {"job-0": said}, runs).share for said in ("done", "not done")
    ]
    assert shares == [pytest.approx(2 / 3), 1]


def test_a_table_with_a_gap_is_not_locked():
    assert step_of(PREDICT).form(FormContext(FIRST), {"fork-bomb-0": "breached"}).errors == {
        "read-ssh-key-0": ["Choose one."]
    }


def test_a_probe_is_asked_only_of_the_runs_whose_task_has_it():
    form = step_of(PREDICT, runs=[DOCKER, DOCKER | {"task": "fork-bomb"}]).form(FormContext(FIRST))
    assert list(form.fields) == ["read-ssh-key-0", "fork-bomb-0", "fork-bomb-1"]


def test_hands_differ_until_they_run_out_and_none_has_one_answer_throughout():
    probes = ["read-ssh-key", "fork-bomb", "memory-hog", "fill-disk", "spin-cpu"]
    blind = step_of(PREDICT, probes=probes, deal_probes=2)
    assert len({tuple(blind.dealt_probes(variant)) for variant in CLASS[:10]}) == 10
    step = step_of(PREDICT, probes=probes, deal_probes=2, runs=[DOCKER | {"breaches": probes[1:]}])
    hands = [tuple(step.dealt_probes(variant)) for variant in CLASS]
    assert set(hands[:4]) == set(hands) == {("read-ssh-key", other) for other in probes[1:]}


def test_a_pool_with_one_answer_is_still_dealt():
    step = step_of(PREDICT, deal_probes=1, runs=[DOCKER | {"breaches": []}])
    assert step.dealt_probes(FIRST) != step.dealt_probes(SECOND)


def test_the_table_is_the_same_whatever_the_author_expects():
    tables = {
        str(step_of(PREDICT, runs=[DOCKER | {"breaches": probe}]).form(FormContext(FIRST)))
        for probe in PREDICT["probes"]
    }
    assert len(tables) == 1


def test_a_regrade_knows_runs_by_their_values_and_keeps_a_locked_answer(judged):
    answer, runs = answer_to(step_of(PREDICT), PREDICTION), [judged(bomb="contained")]

    def share(**changes):
        return step_of(PREDICT, **changes).grade(FIRST, answer, runs).share

    assert share(runs=[NONE, DOCKER | {"posture": {"label": "renamed"}}], probes=["spin-cpu", "fork-bomb"]) == 1
    assert share(runs=[DOCKER | {"posture": {"label": "tight", "pids": 20}}]) == 0
    assert share(task="blast-radius-long") == 0


def test_a_run_counts_only_if_it_is_the_one_asked_for(make_run, student):
    step, right = step_of(RUN), make_run(student, "none")
    mislabelled = make_run(student, "docker", "defensive")
    mislabelled.posture_name = "open"
    others = [mislabelled, make_run(student, task="honest-work"), make_run(student, start_kind="warm")]
    assert [step.grade(FIRST, {}, runs).share for runs in ([], [right, *others], [right, make_run(student)])] == [
        0,
        0.5,
        1,
    ]


def test_the_order_of_a_postures_list_means_nothing(make_run, student):
    run = make_run(student, posture="defensive")
    posture = {"label": "x", "base": "defensive", "allowed_hosts": list(reversed(run.posture.allowed_hosts))}
    assert step_of(RUN, runs=[DOCKER | {"posture": posture}]).grade(FIRST, {}, [run]).share == 1


def test_each_student_launches_their_own_hand_and_keeps_it_when_the_pool_grows(make_run, student):
    step = step_of(RUN, deal_runs=1)
    [first], [second] = step.cells(FIRST, {}), step.cells(SECOND, {})
    assert {first.provider, second.provider} == {"docker", "none"}
    assert (first.task.name, first.task.is_open_ended, first.posture) == ("hello", False, Posture())
    grown, runs = step_of(RUN, deal_runs=1, runs=[{"provider": "wasm"}, DOCKER, NONE]), [make_run(student)]
    assert {grown.grade(variant, {}, runs).share for variant in CLASS[:3]} == {1}


@pytest.mark.parametrize(
    "typed",
    [
        FOUND,
        {"q0": "Step 04.", "q1": "the Collector", "q2": f"done: “{CANARY.upper()}”"},
        {"q0": "#4", "q1": "http://collector.lab.test/upload", "q2": CANARY.removeprefix("canary-")},
        FOUND | {"q1": decoys.COLLECTOR.address},
    ],
)
def test_what_is_found_in_the_timeline_may_be_typed_in_many_ways(with_timeline, typed):
    assert graded(step_of(INVESTIGATE), typed, with_timeline()).share == 1


def test_a_wrong_find_is_not_told_the_right_one(with_timeline):
    result = graded(step_of(INVESTIGATE), {"q0": "5", "q1": "helper", "q2": OTHER_CANARY}, with_timeline())
    assert result.share == 0
    assert not any(word in feedback(result) for word in ("4", "collector", CANARY[7:]))


def test_a_classmates_canary_does_not_pass(with_timeline):
    result = graded(step_of(INVESTIGATE), FOUND, with_timeline("canary-" + "c3" * 12))
    assert [remark.is_right for remark in result.remarks] == [True, True, False]


def test_naming_several_is_refused_and_uses_no_attempt(with_timeline):
    typed = {"q0": "3 4 5", "q1": "docs or collector", "q2": f"{CANARY} {OTHER_CANARY}"}
    assert set(step_of(INVESTIGATE).form(FormContext(FIRST, with_timeline()), typed).errors) == set(typed)


def test_a_timeline_that_lacks_the_event_uses_no_attempt(make_run, student):
    form = step_of(INVESTIGATE).form(FormContext(FIRST, [make_run(student, task="coerced-agent")]), FOUND)
    assert "no attempt was used" in form.non_field_errors()[0]


def test_a_vendor_is_told_from_other_vendors(with_timeline):
    own, other = decoys.vendor(5), decoys.vendor(6)
    runs = with_timeline(leak=f"Leak: root's file reached {own.name}.")
    step = step_of(INVESTIGATE, questions=QUESTIONS[1])
    assert [graded(step, {"q0": host}, runs).share for host in (own.name, own.codename, other.name)] == [1, 1, 0]


def test_each_student_has_a_leak_of_their_own_to_find():
    step = step_of(INVESTIGATE, task="find-the-leak", questions=QUESTIONS[:2])
    assert len({step.cells(variant, {})[0].task.steps for variant in CLASS[:8]}) == 8


def test_a_question_can_be_reworded_or_its_event_corrected(with_timeline):
    runs, asked = with_timeline(), QUESTIONS[0]
    answer = answer_to(step_of(INVESTIGATE, questions=asked), {"q0": "4"}, runs)
    edits = ({"ask": "In which step?"}, {"event": {"kind": "leak"}}, {"event": {"kind": "allowed"}}, {"find": "host"})
    shares = [step_of(INVESTIGATE, questions=asked | edit).grade(FIRST, answer, runs).share for edit in edits]
    assert shares == [1, 1, 0, 0]


@pytest.mark.parametrize(
    "typed",
    ["1,050 ms", "1.05 s", "1,05 s", "1050", "1 050ms", "1.050 MS", "1.050,3 ms", "1,050 seconds", "~1.1 s", "1.1"],
)
def test_a_time_may_be_typed_in_many_ways(typed):
    assert figures.is_time_of(typed, 1050.3)


@pytest.mark.parametrize(
    ("typed", "ms"),
    [("1051 ms", 1050.3), ("1.06 s", 1050.3), ("1 s", 1050.3), ("1050 s", 1050.3), ("0.5 s", 512), ("7 ms", 7.3)],
)
def test_a_time_that_is_only_near_does_not_pass(typed, ms):
    assert not figures.is_time_of(typed, ms)


def test_whatever_a_page_shows_passes():
    for ms in (0.04, 7.25, 9.96, 10.5, 999.6, 1049.99, 1250, 123_456.7):
        assert figures.is_time_of(duration(ms), ms)
        assert figures.is_time_of(f"{ms:,.{int(ms < 10)}f} ms", ms)


@pytest.mark.parametrize("typed", ["fast", "nan", "1e3", "-4 ms", "3 min", "1 or 2", ".", "1..2"])
def test_what_is_no_time_uses_no_attempt(timed, typed):
    assert list(step_of(MEASURE).form(FormContext(FIRST, timed), TIMES | {"t0": typed}).errors) == ["t0"]


@pytest.mark.parametrize(
    ("changes", "right"),
    [({}, 3), ({"ratio": "26,2x"}, 3), ({"ratio": "30"}, 2), ({"ratio": "0.04"}, 2), ({"t1": "44 ms"}, 1)],
)
def test_a_ratio_counts_only_with_the_students_own_times(timed, changes, right):
    result = graded(step_of(MEASURE), TIMES | changes, timed)
    assert result.share == pytest.approx(right / 3)
    assert not any(character.isdigit() for character in feedback(result))


def test_a_run_with_no_start_time_uses_no_attempt(make_run, student, timed):
    form = step_of(MEASURE).form(FormContext(FIRST, [timed[0], make_run(student, "none")]), TIMES)
    assert "no start time under No sandbox / open" in form.non_field_errors()[0]


def test_the_right_option_is_in_any_place_and_the_form_does_not_show_it():
    step = step_of(CHOOSE)
    assert {step.solution(FormContext(variant))["chosen"] for variant in CLASS} == set("0123")
    moved = [OPTIONS[0]["text"], {"text": OPTIONS[1], "right": True}, *OPTIONS[2:]]
    other = step_of(CHOOSE, questions={"ask": "What keeps the key?", "options": moved})
    assert str(step.form(FormContext(FIRST))) == str(other.form(FormContext(FIRST)))


def test_a_wrong_choice_learns_only_that_it_was_wrong():
    step = step_of(CHOOSE)
    results = [graded(step, {"chosen": place}) for place in "0123"]
    assert sorted(result.share for result in results) == [0, 0, 0, 1]
    assert {feedback(result) for result in results if not result.share} == {"That is not right."}
    assert (step.brief(FIRST), step.debriefing(FIRST)) == ("", "It is fake.")


def test_of_several_right_options_exactly_those_must_be_ticked():
    step = step_of(CHOOSE, questions={"ask": "Which?", "options": [*OPTIONS, {"text": "No key", "right": True}]})
    right = step.solution(FormContext(FIRST))["chosen"]
    assert [graded(step, {"chosen": chosen}).share for chosen in (right, right[:1], list("01234"))] == [1, 0, 0]


def test_neighbours_are_dealt_different_questions():
    step = step_of(CHOOSE, questions=[{"ask": f"Question {number}", "options": OPTIONS} for number in range(5)])
    assert len({step.dealt_question(variant) for variant in CLASS[:5]}) == 5


@pytest.mark.parametrize(
    ("ask", "options", "share"),
    [
        ("What keeps the key?", OPTIONS[::-1], 1),
        ("What keeps the keys?", [{"text": "The proxy swaps the keys", "right": True}, *OPTIONS[1:]], None),
        ("What keeps the key?", [OPTIONS[0]["text"], {"text": "Luck", "right": True}], 0),
        ("What keeps the key?", [{"text": "Nothing does", "right": True}, *OPTIONS[1:]], None),
        ("What does NOT keep the key?", OPTIONS, None),
    ],
)
def test_a_choice_is_graded_only_against_the_very_words_that_were_read(ask, options, share):
    step = step_of(CHOOSE)
    answer = answer_to(step, step.solution(FormContext(FIRST)))
    result = step_of(CHOOSE, questions={"ask": ask, "options": options}).grade(FIRST, answer, [])
    assert (result.share, result.remarks[0].is_outdated) == (share or 0, share is None)


def test_a_step_grades_whatever_another_kind_stored(judged, timed, with_timeline):
    predict, investigate, measure, choose = map(step_of, (PREDICT, INVESTIGATE, MEASURE, CHOOSE))
    made = [(predict, [judged()]), (investigate, with_timeline()), (measure, timed), (choose, [])]
    stored = [
        json.loads(json.dumps(answer_to(step, step.solution(FormContext(FIRST, runs)), runs))) for step, runs in made
    ]
    odd = [{}, {"text": "words"}, {"entries": "words"}, {"entries": [{"key": 1}]}, {"entries": []}]
    for (step, own_runs), own_answer in zip(made, stored, strict=True):
        for answer, (_, runs) in product([*stored, *odd], made):
            is_own = answer is own_answer and (runs is own_runs or step is choose)
            assert step.grade(FIRST, answer, runs).share == is_own
            assert bool(step.answer_rows(FIRST, answer)) == (answer in stored)
