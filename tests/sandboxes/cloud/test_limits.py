"""Being enabled, the limits on use, and where the keys go."""

import json
import os
import subprocess
import sys

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.policy.presets import OPEN
from sandboxes.providers.cloud import allowance, provider
from sandboxes.providers.cloud.allowance import Allowance
from sandboxes.providers.cloud.settings import Limits
from sandboxes.runtime import Runtime
from tests.live import CHECKOUT
from tests.sandboxes import running

ENABLED = {"LAB_CLOUD": "modal, E2B", "E2B_API_KEY": "a-key"}


async def e2b_status(data_dir, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return await Runtime(data_dir).status("e2b")


@pytest.mark.parametrize(
    ("variables", "fix"),
    [
        ({"LAB_CLOUD": ""}, "LAB_CLOUD=e2b"),
        ({"LAB_CLOUD": "modal"}, "LAB_CLOUD=e2b"),
        ({"E2B_API_KEY": ""}, "with E2B_API_KEY set"),
        ({"LAB_CLOUD_MINUTES": "an hour"}, "LAB_CLOUD_MINUTES is 'an hour'. Set it to a whole number"),
        ({"LAB_CLOUD_SANDBOXES": "0"}, "from 1 to 100"),
        *(
            ({"LAB_CLOUD_HOSTS": host}, "whole host names")
            for host in ("*", "*.test", "0.0.0.0/0", "192.0.2.1", "test")
        ),
        ({"LAB_CLOUD_HOSTS": " ".join(f"h{number}.test" for number in range(33))}, "Keep it to 32"),
    ],
)
async def test_unavailable_gives_the_fix(tmp_path, monkeypatch, variables, fix):
    assert (await e2b_status(tmp_path, monkeypatch, ENABLED)).available
    status = await e2b_status(tmp_path, monkeypatch, variables)
    assert (status.available, status.has_stage) == (False, False)
    assert fix in status.reason
    assert "stand-in" in status.caveat


async def test_a_missing_sdk(tmp_path, monkeypatch):
    monkeypatch.setattr(provider, "find_spec", lambda name: None)
    assert "sandbox-lab[e2b]" in (await e2b_status(tmp_path, monkeypatch, ENABLED)).reason


async def test_spent_minutes_outlast_a_restart_and_come_back_the_next_day(tmp_path, monkeypatch):
    folder, settings = tmp_path / "machine/cloud-e2b", ENABLED | {"LAB_CLOUD_MINUTES": "2"}
    charge = await Allowance(folder).charge(Limits(1, 2, ()))
    assert charge.lifetime_s == 120
    reason = (await e2b_status(tmp_path, monkeypatch, settings)).reason
    assert all(words in reason for words in ("2 minutes are spent", "00:00 UTC", "LAB_CLOUD_MINUTES"))

    monkeypatch.setattr(allowance, "today", lambda: "another day")
    assert (await e2b_status(tmp_path, monkeypatch, settings)).available
    await Allowance(folder).charge(Limits(1, 2, ()))
    await Allowance(folder).refund(charge)
    assert Allowance(folder).used_s() == 120

    (folder / "used.json").write_text("[")
    assert f"Delete {folder}/used.json" in (await e2b_status(tmp_path, monkeypatch, settings)).reason


@pytest.mark.parametrize("variable", ["LAB_CLOUD_SANDBOXES", "LAB_CLOUD_MINUTES"])
async def test_a_limit_refuses_a_second_sandbox_until_the_first_ends(
    stand_in_for, start, runtime, monkeypatch, variable
):
    stand_in = await stand_in_for("e2b")
    monkeypatch.setenv(variable, "1")
    monkeypatch.setattr(allowance, "SEAT_WAIT_S", 0)
    first = await start("import time\nprint('ready')\ntime.sleep(100)", "e2b")

    refused = await running.run(runtime, TASKS["hello"], "e2b", OPEN)
    assert (refused.outcome, variable in refused.reason, stand_in.creations) == ("lab_error", True, 1)
    assert (stand_in.box.request["timeout"] == 60) == (variable == "LAB_CLOUD_MINUTES")
    await first.stop()
    assert (await running.run(runtime, TASKS["hello"], "e2b", OPEN)).outcome == "completed"


def test_listing_the_providers_imports_no_sdk(tmp_path):
    program = (
        "import asyncio, pathlib, sys; from sandboxes.runtime import Runtime;"
        "status = asyncio.run(Runtime(pathlib.Path(sys.argv[1])).status('e2b'));"
        "print(status.available, [name for name in ('e2b', 'modal', 'pydantic') if name in sys.modules])"
    )
    shown = subprocess.check_output([sys.executable, "-c", program, tmp_path], env=os.environ | ENABLED, cwd=CHECKOUT)
    assert shown == b"True ['pydantic']\n"


@pytest.mark.parametrize("is_root", [True, False])
def test_only_the_runner_gets_the_keys(tmp_path, monkeypatch, needs_root, is_root):
    from labapp.cli.site import programs
    from labapp.cli.site.address import choose_address
    from labapp.cli.site.folder import SiteFolder

    keys = {"E2B_API_KEY": "first-key", "MODAL_TOKEN_SECRET": "second-key"}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(programs, "is_root", lambda: is_root)
    # Each program prints its environment in place of its work.
    for command in ("PYTHON_MODULE", "DATABASE_SET_UP", "SWEEP", "PRECEDENCE", "RUNNER"):
        monkeypatch.setattr(programs, command, ("sh", "-c", "env"))
    monkeypatch.setattr(programs, "redis_command", lambda folder: ["env"])
    folder = SiteFolder(tmp_path)
    with folder.claimed("http://127.0.0.1:8000"):
        site = programs.Programs(folder, choose_address("127.0.0.1", 8000), "secret")
        commands = site.servers | {"database": site.database_set_up}
        seen = {name: subprocess.check_output(argv, env=site.environment, text=True) for name, argv in commands.items()}

    assert all("LAB_SECRET_KEY=secret" in environment for environment in seen.values())
    for key in keys.values():
        assert [name for name, environment in seen.items() if key in environment] == ["runner"]
        assert key not in json.dumps(commands)


def test_the_tests_never_see_a_real_key():
    program = "import os, tests.environment as e; print([name in os.environ for name in sorted(e.WITHHELD)])"
    variables = {"PATH": os.defpath, "MODAL_TOKEN_SECRET": "another-key", **ENABLED}
    shown = subprocess.check_output([sys.executable, "-c", program], env=variables, cwd=CHECKOUT)
    assert shown == b"[False, False, False]\n"


def test_both_requirements_files_pin_the_same_versions():
    plain, cloud = (
        {line.partition(" ;")[0] for line in (CHECKOUT / name).read_text().splitlines() if not line.startswith("#")}
        for name in ("requirements.txt", "requirements-cloud.txt")
    )
    assert plain < cloud
    assert {"e2b", "modal"} <= {line.partition("==")[0] for line in cloud - plain}
