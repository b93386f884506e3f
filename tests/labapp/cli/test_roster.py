import json
import os
import subprocess
import sys


def lab_roster(tmp_path, text, *flags, **variables):
    if text is not None:
        (tmp_path / "list").write_text(text, encoding="utf-8")
    command = [sys.executable, "-X", "importtime", "-m", "labapp.cli", "roster", tmp_path / "list", *flags]
    environment = os.environ | {"LAB_DATA_DIR": str(tmp_path / "data")} | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)


def test_it_reads_a_list_with_no_site(tmp_path):
    done = lab_roster(
        tmp_path, "Name,Email,ID,Major\nZoë Example,Z@example.edu,007,CS\nStudent 2,nothing,8\n", "--json"
    )

    assert done.returncode == 0
    assert json.loads(done.stdout) == {
        "system": "",
        "students": [
            {"name": "Zoë Example", "login": "", "email": "z@example.edu", "student_id": "007", "section": ""}
        ],
        "unreadable": [{"row": 3, "reason": "“nothing” is not an e-mail address."}],
        "skipped": [],
        "columns": {"name": "Name", "email": "Email", "student_id": "ID"},
        "ignored_columns": ["Major"],
    }
    assert "rosters.reading" in done.stderr
    assert "django" not in done.stderr
    assert not (tmp_path / "data").exists()


def test_the_table_prints_on_a_terminal_without_unicode(tmp_path):
    done = lab_roster(tmp_path, "Name\nZoë Example\n", PYTHONIOENCODING="ascii")

    assert (done.returncode, "Zo? Example" in done.stdout, "1 student." in done.stdout) == (0, True, True)


def test_it_says_what_became_of_each_column(tmp_path):
    done = lab_roster(tmp_path, "Student Name,SID,Major\nZoë Example,007,CS\n")

    assert "Student id: from the column “SID”\nIgnored: “Major”" in done.stdout


def test_a_missing_file_is_bad_input(tmp_path):
    done = lab_roster(tmp_path, None, "--json")

    assert (done.returncode, done.stdout) == (2, "")
    assert "error: file: cannot read" in done.stderr
