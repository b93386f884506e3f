"""A lab that the first release ran must open whole for ever. Never replace these three files.

They were written at cd75634, by a real site: every kind of task, a terminal, and two students' graded labs.
`pages.json.xz` is what `reading.py` read on that site's pages.
"""

import json
import lzma
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.live import CHECKOUT, lab

HERE = Path(__file__).parent
THEN = json.loads(lzma.decompress((HERE / "pages.json.xz").read_bytes()))
PREDICTIONS = "SELECT predicted, mispredicted FROM coursework_attempt"
# What those pages said that was wrong, or that has been put in other words on purpose.
REWORDED = {
    "No sign of it",  # It read as if custom code had been seen not to try.
    "An estimate for the scripted agent. They have their own budget, and no price below",  # Few pages have prices.
}


def upgraded_in_place(data_dir, environment):
    (data_dir / "web").mkdir(parents=True)
    (data_dir / "web/lab.sqlite3").write_bytes(lzma.decompress((HERE / "lab.sqlite3.xz").read_bytes()))
    subprocess.run([sys.executable, "-m", "django", "migrate", "-v0"], env=environment, cwd=CHECKOUT, check=True)


def restored(data_dir, environment):
    done = lab("restore", HERE / "lab.backup", data_dir=data_dir)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("bring", [upgraded_in_place, pytest.param(restored, marks=pytest.mark.heavy)])
def test_every_page_still_says_what_it_did(bring, tmp_path):
    settings = {"LAB_DATA_DIR": str(tmp_path / "lab"), "DJANGO_SETTINGS_MODULE": "labapp.config.settings"}
    bring(tmp_path / "lab", os.environ | settings)
    asked = json.dumps({user: list(pages) for user, pages in THEN.items()})
    command = [sys.executable, "-m", "tests.labapp.upgrade.reading"]
    now = json.loads(subprocess.check_output(command, input=asked, text=True, env=os.environ | settings, cwd=CHECKOUT))

    lost = {
        (path, phrase)
        for user, pages in THEN.items()
        for path, phrases in pages.items()
        for phrase in Counter(phrases) - Counter(now[user][path])
    }
    assert {(path, phrase) for path, phrase in lost if phrase not in REWORDED} == set()
    stored = str(sqlite3.connect(tmp_path / "lab/web/lab.sqlite3").execute(PREDICTIONS).fetchall())
    assert ("under Docker / " in stored, "under docker / " in stored) == (True, False)
    assert sum(len(phrases) for pages in THEN.values() for phrases in pages.values()) > 3000
