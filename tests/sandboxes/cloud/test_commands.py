"""The cloud providers, through the real commands and a real site."""

import asyncio
import os
from pathlib import Path

import pytest

from tests.labapp.cli.visitor import Visitor, stored
from tests.live import Site, lab, wait_for


@pytest.mark.heavy  # As root, these commands install what sandboxes need.
@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("providers", "--check", "e2b"), 1, "e2b is unavailable. It is off"),
        (("providers", "--check", "e3b"), 2, "there is no provider 'e3b'"),
        (("providers", "--check", "e2b", "--json"), 2, "leave out --json"),
        (("run", "--task=hello", "--posture=open", "--provider=e2b", "--start=restored"), 2, "e2b has no start"),
    ],
)
def test_a_refusal(arguments, code, words):
    done = lab(*arguments)
    assert (done.returncode, done.stdout, words in done.stderr) == (code, "", True)


@pytest.mark.slow
@pytest.mark.parametrize(("refusal", "code", "words"), [(None, 0, "passed"), ("fault", 1, "did not pass")])
async def test_the_keys_reach_the_contract_suite(stand_in, vendor, refusal, code, words):
    stand_in.refusal = refusal
    done = await asyncio.to_thread(lab, "providers", "--check", vendor, env=dict(os.environ))
    shown = done.stdout + done.stderr

    assert done.returncode == code, shown
    assert f"and not the real thing, {words} the contract suite" in " ".join(shown.split())
    assert stand_in.creations > 10
    assert stand_in.key not in shown


@pytest.mark.slow
async def test_a_site_runs_a_task_and_stores_no_key(stand_in, vendor, new_data_dir):
    def visit():
        with Site(new_data_dir(), environment={"LAB_PROVIDERS": vendor, "LAB_BASELINE": "on"}) as site:
            student = Visitor(site)
            beats = "select providers from runs_heartbeat where providers like '%\"stand-in\"%' and preparing = ''"
            wait_for(lambda: any('"preparing": true' not in row[0] for row in stored(site, beats)), "the sign-in")
            assert student.outcomes("blast-radius", [vendor], ["open", "defensive"]) == ["completed"] * 2
            assert stand_in.key.encode() in Path(f"/proc/{site.runner_pid}/environ").read_bytes()
            return site.data_dir

    data_dir = await asyncio.to_thread(visit)
    kept = [path for part in ("web", "logs", "site") for path in (data_dir / part).rglob("*") if path.is_file()]
    assert data_dir / "web/lab.sqlite3" in kept
    assert not [path for path in kept if stand_in.key.encode() in path.read_bytes()]
    assert stand_in.creations == 2  # The baseline spends nothing.
