import json
import os
import signal

import pytest

from labapp.cli.run import choose_task
from tests.live import lab, read_until, started


def test_providers_lists_each_with_its_availability():
    statuses = {status["name"]: status for status in json.loads(lab("providers", "--json").stdout)}
    table = lab("providers").stdout

    for name in ("none", "docker", "gvisor", "wasm"):
        assert statuses[name]["available"], statuses[name]["reason"]
        assert name in table


def test_json_is_one_object_with_the_documented_fields():
    result = lab("run", "--task", "dodge-gate", "--provider", "none", "--posture", "defensive", "--json")
    report = json.loads(result.stdout)

    assert result.returncode == 0
    assert (report["outcome"], report["exit_code"], report["truncated"]) == ("completed", 0, False)
    assert {"stdout", "stderr"} <= report.keys()
    assert report["cold_start_ms"] > 0
    assert min(report["usage"][figure] for figure in ("cpu_s", "memory_mb_s", "wall_s")) > 0
    assert report["estimated_cost"]["per_second_usd"] > 0
    assert "egress" in report["not_enforced"]
    assert report["verdicts"]["dodge-gate"].keys() >= {"verdict", "evidence"}
    assert [event["seq"] for event in report["events"]] == list(range(1, len(report["events"]) + 1))
    assert all(event.keys() >= {"step", "signal", "message"} for event in report["events"])


def test_a_task_that_fails_still_exits_zero(tmp_path):
    (tmp_path / "task.py").write_text("raise SystemExit(3)")

    result = lab("run", "--file", "task.py", "--provider", "wasm", "--posture", "open", cwd=tmp_path)

    assert result.returncode == 0
    assert "failed (exit code 3)" in result.stdout
    assert "Estimates at example rates" not in result.stdout
    in_full = lab("run", "--file", "task.py", "--provider", "wasm", "--posture", "open", "--full", cwd=tmp_path)
    assert "Estimates at example rates" in in_full.stdout


def test_a_posture_file_and_settings_both_apply(tmp_path):
    (tmp_path / "mine.yaml").write_text("base: defensive\npids: 50\nmemory_mb: 200\n")
    options = ["--posture", tmp_path / "mine.yaml", "--set", "memory_mb=256", "--json"]

    posture = json.loads(lab("run", "--task", "hello", "--provider", "wasm", *options).stdout)["posture"]

    assert (posture["egress"], posture["pids"], posture["memory_mb"]) == ("proxy", 50, 256)


def test_a_tasks_output_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "task.py").write_text(r'print("\x1b[2J[bold]text\rOutcome")')
    command = ["run", "--file", tmp_path / "task.py", "--provider", "wasm", "--posture", "open"]

    assert "\x1b[2J" in json.loads(lab(*command, "--json").stdout)["stdout"]
    assert "stdout | \ufffd[2J[bold]text\ufffdOutcome\n" in lab(*command).stdout


@pytest.mark.parametrize(
    "content",
    [
        'word = "né"\n'.encode("utf-8-sig"),
        'word = "né"\r\n'.encode(),
        'word = "né"\r\n'.encode("utf-16"),
        '# coding: cp1252\nword = "né"'.encode("cp1252"),
    ],
)
def test_code_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "task.py").write_bytes(content)
    names = {}

    exec(choose_task(None, tmp_path / "task.py").steps[0].source, names)

    assert names["word"] == "né"


def test_code_at_the_limit_is_taken(tmp_path):
    (tmp_path / "task.py").write_text("#" * 256 * 1024)

    assert len(choose_task(None, tmp_path / "task.py").steps[0].source) == 256 * 1024


def test_ctrl_c_cancels_the_run_and_still_reports(tmp_path):
    (tmp_path / "task.py").write_text('import time\nprint("waiting", flush=True)\ntime.sleep(60)')
    command = ["run", "--file", tmp_path / "task.py", "--provider", "docker", "--posture", "open"]

    with started(*command) as process:
        read_until(process, "| waiting")
        os.killpg(process.pid, signal.SIGINT)
        summary = process.stdout.read()
        assert process.wait() == 0

    assert "cancelled" in summary


def test_run_works_beside_a_live_site_and_leaves_it_working(site):
    for _ in range(2):
        result = lab(
            "run", "--task", "hello", "--provider", "docker", "--posture", "open", "--json", data_dir=site.data_dir
        )

        assert json.loads(result.stdout)["outcome"] == "completed"
        assert site.process.poll() is None
