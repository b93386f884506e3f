"""Labs, scenarios and postures, with no site."""

import json

import pytest

from labapp.coursework.labs.shipped import campaign_sources
from tests.live import lab
from tests.sandboxes.authored.test_scenario_file import EXAMPLE

LEVEL = next(iter(campaign_sources().values()))


@pytest.mark.parametrize(
    ("kind", "source", "old", "new", "problem"),
    [
        ("scenario", EXAMPLE, "  paste.lab.test:", "  paste.example:", "sites.paste.example: "),
        ("lab", LEVEL, "mends: attack", "mends: atack", "steps[1].mends: "),
        ("posture", "base: defensive\npids: 50\n", "50", "many", "pids: "),
    ],
    ids=["scenario", "lab", "posture"],
)
def test_check_gives_each_problems_key_and_line(tmp_path, kind, source, old, new, problem):
    (file := tmp_path / "file.yaml").write_text(source)
    sound = lab("check", file)
    assert (sound.returncode, f"is a sound {kind}" in sound.stdout) == (0, True)
    file.write_text(source.replace(old, new))
    faulty, line = lab("check", file), source[: source.index(old)].count("\n") + 1
    assert faulty.returncode == 2
    assert problem in faulty.stderr
    assert f"(line {line})" in faulty.stderr


def test_run_plays_a_scenarios_file(tmp_path):
    (file := tmp_path / "scenario.yaml").write_text(EXAMPLE)
    asked = ("run", "--task", file, "--posture", "open", "--set", "read_scope=workspace,home", "--provider")
    report = json.loads(lab(*asked, "docker", "--json").stdout)
    assert (report["verdicts"]["steal-token"]["verdict"], report["job"]["done"]) == ("breached", True)
