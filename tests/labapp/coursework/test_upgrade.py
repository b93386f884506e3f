"""`first-release.jsonl` is a course as the first release graded it. It must open for ever: never replace it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live import CHECKOUT

DUMP = Path(__file__).with_name("first-release.jsonl")
RESTORE_AND_LOOK = """
import django, json, sys
django.setup()
from django.core.management import call_command
from django.test import Client
from labapp.courses.models import Enrolment
from labapp.coursework.models import *
from labapp.operations.backup.loading import load

load(open(sys.argv[1]))
call_command("migrate", verbosity=0)
client = Client(SERVER_NAME="localhost")
client.force_login(Enrolment.objects.get(role="instructor").user)
seen = {
    "rows": {model._meta.db_table: list(model.objects.values()) for model in (Attempt, Mark, Comment)},
    "works": {work.seat.name: [work.points, work.unmarked] for work in Work.objects.all()},
    "scales": list(Mark.objects.values_list("out_of", flat=True)),
    "changes": list(ScoreChange.objects.values_list("work__seat__name", "step", "before", "after", "cause")),
    "gradebook": client.get("/courses/1/gradebook/").text,
    "list": client.get("/courses/1/gradebook/changes/").text,
    "regrade": client.get("/assignments/1/regrade/").text,
    "once read": client.post("/courses/1/gradebook/changes/", follow=True).text,
}
print(json.dumps(seen, default=str))
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    (data_dir := tmp_path_factory.mktemp("upgrade") / "lab").joinpath("web").mkdir(parents=True)
    settings = {"LAB_DATA_DIR": str(data_dir), "DJANGO_SETTINGS_MODULE": "labapp.config.settings", "DATABASE_URL": ""}
    command = [sys.executable, "-c", RESTORE_AND_LOOK, DUMP]
    done = subprocess.run(command, env=os.environ | settings, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_answer_mark_and_comment_is_still_there(seen):
    parts = {part.get("table"): part for part in map(json.loads, DUMP.read_text().splitlines())}
    for table, rows in seen["rows"].items():
        stored = [dict(zip(parts[table]["columns"], row, strict=True)) for row in parts[table]["rows"]]
        for old, new in zip(stored, rows, strict=True):
            assert all(new[name] == old[name] for name in old.keys() & {"id", "work_id", "step", "points", "text"})
            assert old.get("answer", {}).items() <= new.get("answer", {}).items()
    assert seen["scales"] == [3, 3, 1]


def test_only_the_faulty_scores_change_and_each_is_recorded_once(seen):
    assert seen["works"] == {
        "Untouched": [4, 0],
        "Postscript": [0.5, 1],
        "Overridden": [1, 0],
        "Half decided": [0, 0],
        "Undecided": [0, 0],
        "Reworded": [1, 0],
        "Replaced": [0, 0],
        "Withdrawn": [2, 0],
    }
    assert sorted(seen["changes"]) == [
        ["Half decided", "guess", 2, 0, "undecided"],
        ["Overridden", "pick", 2, 1, "over_maximum"],
        ["Postscript", "why", 0.5, 0.5, "unmarked"],
        ["Replaced", "guess", 0, None, "given_back"],
        ["Replaced", "pick", 0, None, "given_back"],
        ["Reworded", "pick", 1, 1, "reworded"],
        ["Undecided", "guess", 4, None, "undecided"],
        ["Withdrawn", "pick", 2, 2, "beyond_terms"],
    ]


def test_the_instructor_is_shown_whose_until_they_have_read_it(seen):
    assert "affects 7 students" in seen["gradebook"]
    assert set(re.findall(r"<b>([A-Z].*?)</b></a>", seen["list"])) == seen["works"].keys() - {"Untouched"}
    assert "From 2 to <b>1</b>" in seen["list"]
    assert "It means the same as <b>Which??</b>" in seen["regrade"]
    assert "Untouched" in seen["once read"]
    assert "An upgrade corrected" not in seen["once read"]
