"""`./lab providers --check`, and the commands' other words for a provider that cannot do what was asked."""

import asyncio
import os

import pytest

from tests.live import lab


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
    assert f"and not the vendor's service, {words} the contract suite" in " ".join(shown.split())
    assert stand_in.creations > 10
    assert stand_in.key not in shown
