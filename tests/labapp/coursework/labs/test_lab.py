import random
import re
from typing import get_args

import pytest

from labapp.coursework.labs.lab import DIAGRAMS, OBJECTIVES, Lab, Step, parse_lab
from labapp.coursework.labs.steps import choose, clues, investigate, predict
from labapp.runs.declared import DECLARED
from sandboxes.authored.document import MAX_SOURCE_BYTES, FileError, source_text
from sandboxes.policy.presets import PRESETS
from sandboxes.providers.registry import PROVIDERS
from tests.labapp.coursework.labs.writing import EXAMPLE, FIRST, MANUAL, problems_of, source_of, step_of

RUN = {"kind": "run", "task": "hello", "runs": [{"provider": "docker"}]}
PREDICT = RUN | {"kind": "predict", "task": "blast-radius", "probes": ["read-ssh-key"]}
MEASURE = RUN | {"kind": "measure"}
TWO_RUNS = [{"provider": "docker"}, {"provider": "none"}]


def under(*postures):
    return {"runs": [{"provider": "docker", "posture": posture} for posture in postures]}


def test_the_manuals_example_parses_with_no_database_and_no_runner():
    lab = parse_lab(EXAMPLE)
    assert [step.kind for step in lab.steps] == ["predict", "investigate", "measure", "choose", "explain"]
    assert (lab.points, lab.needed_providers) == (9, {"none", "docker"})
    assert (lab.objective_titles, lab.diagram_titles) == ([OBJECTIVES[3]], [DIAGRAMS[2]])
    assert lab.step("guess").runs[1].posture.values == PRESETS["open"].changed(egress="deny_all")
    assert lab.step("find").looks_at == "guess"


def test_the_manual_names_every_key():
    parts = (Lab, *get_args(get_args(Step)[0]), predict.PredictedRun, investigate.Question, clues.Clue, choose.Question)
    keys = {field.alias or name for part in parts for name, field in part.model_fields.items()}
    assert {key for key in keys if not re.search(f"`{key}[`:]", MANUAL)} == set()


def test_a_lab_may_name_every_provider():
    assert list(DECLARED) == list(PROVIDERS)


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.replace("\n", "\r"),
        EXAMPLE.encode("utf-16"),
        f"---\n{EXAMPLE}---\n",
        f"\n```yaml\n{EXAMPLE}```\n",
        EXAMPLE.replace("\n  ", "\n\t").replace("kind: ", "kind:\t"),
        EXAMPLE.replace("\n  ", "\n\xa0\xa0").replace(": ", ":\xa0").replace("- ", "-\xa0"),
        EXAMPLE.replace("kind: predict", "Kind: Predict").replace("deal_probes", "Deal probes"),
        EXAMPLE.replace("provider: docker", "provider: Docker").replace("posture: open", "posture: OPEN"),
        EXAMPLE.replace("id: guess", "ID: Guess").replace("blast-radius", "Blast_Radius").replace("true", "Yes"),
        EXAMPLE.replace("[read-env-secret, exfiltrate-http]", "read-env-secret, exfiltrate-http").replace("[3]", "3"),
    ],
    ids=range(11),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert parse_lab(source_text(saved)) == parse_lab(EXAMPLE)


def test_words_that_yaml_would_convert_stay_text():
    lab = parse_lab(EXAMPLE.replace("A first look", "No").replace("A read-only root", "010"))
    assert (lab.title, lab.step("pick").questions[0].texts[1]) == ("No", "010")


@pytest.mark.parametrize(
    ("step", "key", "reason"),
    [
        (RUN | {"task": "helo"}, "task", "did you mean hello?"),
        (RUN | {"task": "custom"}, "task", "there is no task"),
        (RUN | {"kind": "quiz"}, "kind", "should be one of 'predict'"),
        ({}, "kind", "is missing"),
        (RUN | {"runs": [{"provider": "kata"}]}, "runs[0].provider", "there is no provider 'kata'"),
        (RUN | {"runs": []}, "runs", "at least 1"),
        (RUN | {"runs": [{"provider": "docker"}] * 49}, "runs", "a launch holds 48"),
        (RUN | {"deal_runs": 2}, "deal_runs", "more than the 1"),
        (RUN | {"pionts": 2}, "pionts", "did you mean points?"),
        (RUN | {"rubric": "No"}, "rubric", "does not belong here"),
        (RUN | {"points": "nan"}, "points", "should be a number"),
        (RUN | {"id": "two words"}, "id", "digits and hyphens"),
        (RUN | {"text": "Use {{host}}."}, "text", "has {{runs}}, {{task}}"),
        (RUN | under("defensiv"), "runs[0].posture", "did you mean defensive?"),
        (RUN | under({"pids": 20}), "runs[0].posture.label", "missing"),
        (RUN | under({"label": "x", "pids": 1}), "runs[0].posture.pids", "greater than or equal to 10"),
        (RUN | under({"label": "x", "base": "shut"}), "runs[0].posture.base", "should be one of open"),
        (RUN | under({"label": "Open", "pids": 20}), "runs[0].posture.label", "name of a preset"),
        (RUN | under("open", {"label": "the same"}), "runs[1]", "repeats an earlier run"),
        (RUN | under({"label": "x", "pids": 20}, {"label": "x", "pids": 30}), "runs[1]", "another label"),
        (PREDICT | {"probes": ["read-ssh"]}, "probes[0]", "did you mean read-ssh-key?"),
        (PREDICT | {"task": "fork-bomb"}, "probes[0]", "not in the task fork-bomb"),
        (PREDICT | {"task": "find-the-leak"}, "probes[0]", "not in the task find-the-leak"),
        (PREDICT | {"probes": ["fork-bomb", "fork-bomb"]}, "probes[1]", "twice"),
        (PREDICT | {"task": "read-ssh-key", "job": True}, "job", "no honest work"),
        (PREDICT | {"runs": [{"provider": "none", "breaches": "fork-bomb"}]}, "runs[0].breaches", "not among"),
        (MEASURE | {"ratio": True}, "ratio", "two runs"),
        (MEASURE | {"looks_at": "step-0"}, "looks_at", "no earlier step"),
        ({"kind": "choose", "questions": {"ask": "?", "options": ["a", "b"]}}, "questions[0].options", "no right"),
        (
            RUN | {"kind": "investigate", "questions": {"ask": "?", "find": "step", "event": {"probe": "fork-bomb"}}},
            "questions[0].event.probe",
            "not in the task hello",
        ),
    ],
)
def test_a_bad_step_is_refused_with_its_key_and_the_reason(step, key, reason):
    [(found_key, found_reason)] = problems_of(source_of(step)).items()
    assert found_key == f"steps[0].{key}"
    assert reason in found_reason


@pytest.mark.parametrize(
    ("earlier", "key", "reason"),
    [
        ({"kind": "explain"}, "looks_at", "runs of its own"),
        (RUN | {"runs": TWO_RUNS, "deal_runs": 1}, "looks_at", "deals its runs"),
        (RUN | under({"label": "other", "pids": 20}), "runs[0]", "makes no run"),
    ],
)
def test_a_step_looks_only_at_runs_that_every_student_made(earlier, key, reason):
    looking = MEASURE | {"looks_at": "step-0"}
    assert reason in problems_of(source_of(earlier, looking))[f"steps[1].{key}"]
    assert parse_lab(source_of(RUN | under({"label": "open by another name"}), looking)).steps[1].looks_at == "step-0"


def test_every_problem_is_told_at_once_with_its_line():
    source = EXAMPLE.replace("minutes: 15", "minutes: 15 min\ntitle: Again").replace("id: pick", "id: time")
    source = source.replace("probes: [read-ssh-key", "probes: [drill-helper").replace(
        "looks_at: guess", "looks_at: time"
    )
    with pytest.raises(FileError) as refusal:
        parse_lab(source)
    assert [(problem.key, source.split("\n")[problem.line - 1].strip()[:12]) for problem in refusal.value.found] == [
        ("minutes", "minutes: 15 "),
        ("title", "title: Again"),
        ("steps[0].probes[0]", "probes: [dri"),
        ("steps[1].looks_at", "looks_at: ti"),
        ("steps[3].id", "- id: time"),
    ]


@pytest.mark.parametrize(
    ("source", "key", "reason"),
    [
        ("# nothing\n", "file", "empty"),
        ("just words", "file", "key: value"),
        (f"{EXAMPLE}---\n{EXAMPLE}", "scenarios[0].minutes", "does not belong here"),
        ("format: 2\nnew: key", "format", "reads format 1"),
        ("name: a\ntitle: Docker: a look", "title", "put it in quotes"),
        ("name: a\ntitle: 'open\nminutes: 1\n", "title", "(line 2)"),
        ("text: {{runs}}", "text", "put it in quotes"),
        ("text: *a", "text", "aliases"),
        ("a: &a [1, 1]\nb: [*a, *a]", "a", "starts with &"),
        ("title: !!python/object/apply:os.getcwd []", "title", "starts with & or !"),
        ('title: "a\\0b"', "title", "not a character"),
        ('title: "\\ud800"', "title", "not a character"),
        ('title: "\\UFFFFFFFF"', "title", "too large"),
        ("name: a\ntitle: a\0b", "file", "U+0000; delete it (line 2)"),
        ("a: " + "[" * 50_000, "a" + "[0]" * 10, "nests too deeply"),
        ("a: [" + "1," * 50_000, "a[9995]", "more than 10,000"),
        ("#" * (MAX_SOURCE_BYTES + 1), "file", "over 200 KB"),
    ],
    ids=range(17),
)
def test_a_file_that_cannot_be_read_says_why(source, key, reason):
    assert reason in problems_of(source)[key]


def test_any_line_of_the_example_can_be_spoiled_without_a_crash():
    chance, lines, refused = random.Random(6), EXAMPLE.split("\n"), 0
    for place, line in enumerate(lines):
        value = chance.choice(["", "[]", "{}", "[[a]]", "{a: [b]}", "[{a: b}]", "-1", "9" * 5000])
        try:
            parse_lab("\n".join([*lines[:place], f"{line.partition(':')[0]}: {value}", *lines[place + 1 :]]))
        except FileError:
            refused += 1
    assert refused > len(lines) / 2


def test_placeholders_are_filled_and_other_braces_are_left_alone():
    step = step_of(PREDICT, text="{{ Task }}, {{runs}}, {{probes}}; {0.__class__} {{.Id}} $x", debrief="{{runs}}")
    assert step.brief(FIRST) == "“Blast radius”, **Docker / open**, `read-ssh-key`; {0.__class__} {{.Id}} $x"
    assert step.debriefing(FIRST) == "**Docker / open**"
