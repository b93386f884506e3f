"""`format-1.backup` was written by the first version that had backups. It must restore for ever: never replace it."""

import json
import os
import random
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest

from labapp.cli.backup import archive
from labapp.cli.console import CommandError
from labapp.cli.site.folder import SiteFolder, new_secrets
from sandboxes.catalogue import TASKS
from sandboxes.policy.posture import InputError
from tests.live import CHECKOUT, lab

SAMPLE = Path(__file__).with_name("format-1.backup")
WRITE_IN_MID_DUMP = """
import django, threading
django.setup()
from labapp.accounts.models import User
from labapp.courses.models import Course
from labapp.operations.backup.dumping import dump

next(lines := dump())
writer = threading.Thread(target=lambda: (User.objects.create(username="late"), Course.objects.create(title="late")))
writer.start()
writer.join()
print("".join(lines).count('"late"'), "".join(dump()).count('"late"'))
"""


def run_lab(*arguments, data_dir, **settings):
    return lab(*arguments, env=os.environ | {"LAB_DATA_DIR": str(data_dir)} | settings)


def succeed(*arguments, **settings):
    done = run_lab(*arguments, **settings)
    assert done.returncode == 0, done.stderr
    return done.stderr


def tables_in(path):
    tables = {}
    for part in map(json.loads, ZipFile(path).read(archive.ROWS).splitlines()[1:-1]):
        tables.setdefault(part["table"], []).extend(
            dict(zip(part["columns"], row, strict=True)) for row in part["rows"]
        )
    return tables


def changed(folder, name, change):
    """The sample, with good checksums and one part changed."""
    with ZipFile(SAMPLE) as sample, ZipFile(path := folder / "changed.backup", "w") as copy:
        for part in sample.namelist():
            copy.writestr(part, change(sample.read(part)) if part == name else sample.read(part))
    return path


def without_a_line(rows):
    return b"".join(line for line in rows.splitlines(keepends=True) if b'"table": "runs_storedevent"' not in line)


def words_of(tasks):
    return {name: [task["title"], *(step["title"] for step in task["steps"])] for name, task in tasks.items()}


def assert_is_the_sample(path):
    """Brought up to date, with its open runs ended."""
    old, new = tables_in(SAMPLE), tables_in(path)
    assert [run["outcome"] for run in new["runs_run"]] == ["completed", "lab_error", "lab_error"]
    assert [user["username"] for user in new["accounts_user"] if user["is_staff"]] == ["instructor"]
    old["runs_run"] = old["runs_run"][:1]
    next(user for user in old["accounts_user"] if user["username"] == "instructor")["is_staff"] = True
    written = old["coursework_attempt"][2]["answer"]
    written["question"] = "What did the **boundary** stop?"  # An answer now keeps the question that it was for.
    for attempt in old["coursework_attempt"]:  # Predictions now name their providers as pages do.
        for key in ("predicted", "mispredicted"):
            attempt[key] = [label.replace("under docker /", "under Docker /") for label in attempt[key]]
    # A task is now a whole scenario. The last launch had not begun, and so has today's.
    ended, begun, _ = (words_of(launch.pop("tasks")) for launch in old["runs_launch"])
    todays = words_of({"blast-radius": TASKS["blast-radius"].model_dump()})
    assert [words_of(launch["tasks"]) for launch in new["runs_launch"]] == [ended, begun, todays]
    for score in old["coursework_score"]:  # Scores are worked out again, into new rows.
        del score["id"]
    for table, rows in old.items():
        assert [{key: later[key] for key in row} for row, later in zip(rows, new[table], strict=False)] == rows, table
        assert len(new[table]) >= len(rows)
    assert new["courses_enrolment"][4]["name"] == "Zoë Example"
    assert json.loads(ZipFile(path).read(archive.SECRETS))["secret_key"] == "the-key-of-a-sample-and-of-no-real-lab"


def counts_of_a_write_in_mid_dump(**settings):
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "labapp.config.settings"} | settings
    return subprocess.check_output([sys.executable, "-c", WRITE_IN_MID_DUMP], env=environment, cwd=CHECKOUT).split()


@pytest.mark.heavy
def test_format_1_restores_over_a_damaged_lab_which_is_kept(tmp_path):
    folder = SiteFolder(tmp_path / "lab")
    folder.data_dir.mkdir(mode=0o700)
    with folder.claimed("http://127.0.0.1:1/"):
        folder.database.write_text("damaged")
        secrets = folder.secrets()
        refusal = run_lab("restore", SAMPLE, data_dir=folder.data_dir)
    assert (refusal.returncode, "already up" in refusal.stderr) == (1, True)

    said = succeed("restore", SAMPLE, data_dir=folder.data_dir)
    [kept] = map(SiteFolder, folder.data_dir.glob("replaced-*"))
    assert str(kept.data_dir) in said
    assert (kept.database.read_text(), kept.secrets()) == ("damaged", secrets)

    succeed("backup", again := tmp_path / "again.backup", data_dir=folder.data_dir)
    assert_is_the_sample(again)
    assert stat.S_IMODE(again.stat().st_mode) == 0o600
    assert sorted(path.name for path in tmp_path.iterdir()) == ["again.backup", "lab"]


def test_a_cut_or_changed_file_is_refused_or_reads_the_same(tmp_path):
    def read(content):
        (path := tmp_path / "file").write_bytes(content)
        try:
            with archive.reading(path) as backup:
                return backup.manifest, backup.secrets, backup.rows.read()
        except InputError as error:
            return "format" in str(error) or "damaged" in str(error)

    whole, chance = SAMPLE.read_bytes(), random.Random(1)
    right = read(whole)
    assert right[0].format == 1
    assert all(read(whole[:length]) is True for length in (0, 100, len(whole) // 2, len(whole) - 1))
    places = [*range(200), *chance.sample(range(len(whole)), 50), *range(len(whole) - 250, len(whole))]
    results = [read(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]) for at in places]
    assert all(result in (True, right) for result in results)
    assert results.count(True) > 200


def test_a_newer_format_is_refused(tmp_path):
    newer = changed(tmp_path, archive.MANIFEST, lambda _: b'{"format": 2}')
    with pytest.raises(InputError, match="it has format 2"), archive.reading(newer):
        pass


def test_a_mistyped_data_folder_is_refused_and_not_made(tmp_path):
    refusal = run_lab("backup", tmp_path / "file", data_dir=tmp_path / "mistyped")
    assert (refusal.returncode, "No site has run in" in refusal.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []


def test_a_backup_that_fails_leaves_no_file(tmp_path):
    with pytest.raises(CommandError), archive.writing(tmp_path / "file", new_secrets()):
        raise CommandError
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_sqlite_is_read_as_of_one_moment_and_a_refused_restore_changes_nothing(tmp_path):
    folder = SiteFolder(tmp_path / "lab")
    succeed("restore", SAMPLE, data_dir=folder.data_dir)
    assert counts_of_a_write_in_mid_dump(LAB_DATA_DIR=str(folder.data_dir)) == [b"0", b"2"]
    changes = {"rows are missing": without_a_line, "later version": lambda rows: rows.replace(b"0002_links", b"9_next")}
    for words, change in changes.items():
        refusal = run_lab("restore", changed(tmp_path, archive.ROWS, change), data_dir=folder.data_dir)
        assert (refusal.returncode, words in refusal.stderr) == (1, True), refusal.stderr
    assert sorted(path.name for path in folder.data_dir.iterdir()) == ["logs", "site", "web"]
    with closing(sqlite3.connect(folder.database)) as database:
        assert database.execute("select count(*) from accounts_user where username = 'late'").fetchone() == (1,)


@pytest.mark.slow
def test_nothing_that_the_site_can_write_is_followed(tmp_path):
    folder, decoy = SiteFolder(tmp_path / "lab"), tmp_path / "decoy"
    folder.web_dir.mkdir(parents=True)
    decoy.write_text("root's own")
    folder.database.symlink_to(decoy)
    (folder.web_dir / "out").symlink_to(tmp_path)
    refused = {tmp_path / "new": "is a link", folder.web_dir / "out/new": "the site can write", decoy: "there already"}
    for path, words in refused.items():
        assert words in run_lab("backup", path, data_dir=folder.data_dir).stderr
    succeed("restore", SAMPLE, data_dir=folder.data_dir)
    assert (decoy.read_text(), decoy.stat().st_uid) == ("root's own", os.geteuid())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["decoy", "lab"]


@pytest.mark.slow
def test_postgres_takes_a_backup_of_sqlite_and_keeps_what_a_restore_replaces(tmp_path, postgres):
    url = postgres.new_database()
    settings = {"data_dir": tmp_path / "lab", "DATABASE_URL": url}
    (sample := tmp_path / "sample.backup").write_bytes(SAMPLE.read_bytes())
    succeed("restore", sample, **settings)
    succeed("backup", again := tmp_path / "again.backup", **settings)
    assert_is_the_sample(again)
    assert counts_of_a_write_in_mid_dump(DATABASE_URL=url) == [b"0", b"2"]

    def late_users():
        with psycopg.connect(url) as database:
            return database.execute("select count(*) from accounts_user where username = 'late'").fetchone()[0]

    with psycopg.connect(url):
        assert "is in use" in run_lab("restore", again, **settings).stderr
    assert "rows are missing" in run_lab("restore", changed(tmp_path, archive.ROWS, without_a_line), **settings).stderr
    assert late_users() == 1

    # As a web process that runs alone has it, with no data folder.
    said = succeed("restore", again, data_dir=tmp_path / "none", DATABASE_URL=url, LAB_SECRET_KEY="another")
    assert ("sign in again" in said, (tmp_path / "none").exists(), late_users()) == (True, False, 0)
    assert tables_in(max(tmp_path.glob("replaced-*")))["accounts_user"][-1]["username"] == "late"
