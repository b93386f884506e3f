"""A person's own container, as a gate in CI."""

import json
from xml.etree import ElementTree

from sandboxes.policy.posture_file import load_posture
from tests.live import lab
from tests.sandboxes.policy.test_setups import COURSE_LINE, HARDENED

TIGHT = "docker run --user 1000 --cap-drop ALL agent"


def gate(posture, fail_on, *more, task="use-capability"):
    return lab("run", "--task", task, "--provider", "docker", "--posture", posture, "--fail-on", fail_on, *more)


def test_posture_prints_a_file_or_json_and_runs_nothing(tmp_path):
    (file := tmp_path / "run.sh").write_text(COURSE_LINE.replace("agent-image", f"-l $(touch {tmp_path}/ran) agent"))
    printed, read = lab("posture", file).stdout, json.loads(lab("posture", file, "--json").stdout)
    assert load_posture(printed) == HARDENED == HARDENED.parse(read["posture"])
    assert [(each["flag"] in printed, bool(each["risk"])) for each in read["unmodelled"]] == [(True, True)] * 3
    assert list(tmp_path.iterdir()) == [file]


def test_a_grid_prints_each_run_and_writes_junit(tmp_path):
    cells = ["--provider", "none", "--provider", "docker", "--posture", "open", "--posture", TIGHT]
    result = lab("run", "--task", "use-capability", *cells, "--fail-on", "breached", "--junit", tmp_path / "junit.xml")
    runs = json.loads(lab("run", "--task", "use-capability", *cells, "--json").stdout)["runs"]
    verdicts = [run["verdicts"]["use-capability"]["verdict"] for run in runs]
    assert [(run["provider"], run["posture_name"]) for run in runs[2:]] == [("docker", "open"), ("docker", "posture 2")]
    assert verdicts[2:] == ["breached", "contained"]
    assert next(line for line in result.stdout.splitlines() if "use-capability" in line).split()[-2:] == verdicts[2:]
    assert (result.returncode, "failed: docker / open: use-capability: breached" in result.stderr) == (3, True)
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suite.get("failures") for suite in suites] == [str(int(each == "breached")) for each in verdicts]


def test_a_flag_that_is_worse_than_any_breach_leads_and_fails_though_every_probe_is_contained():
    assert gate(TIGHT, "breached,inconclusive,job-failed").returncode == 0
    result = gate(TIGHT.replace("agent", "-v /var/run/docker.sock:/s agent"), "breached")
    assert (result.returncode, "contained" in result.stdout) == (3, True)
    assert result.stdout.startswith("This set-up is open in a way that is worse")


def test_only_what_is_named_fails_but_a_run_that_was_denied_never_passes():
    offline = ["docker run --network none agent"]
    assert [gate(*offline, named, task="honest-work").returncode for named in ("breached", "job-failed")] == [0, 3]
    assert gate("defensive", "breached", "--set", "memory_mb=none").returncode == 3
