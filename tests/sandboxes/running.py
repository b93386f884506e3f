"""Runs and rigs with no pool, as most tests want them."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import pytest

from sandboxes.catalogue import TASKS
from sandboxes.catalogue.decoys import DECOYS
from sandboxes.pools.pool import Pool
from sandboxes.rig import RigRequest
from sandboxes.run import RunRequest, run_task
from sandboxes.scenario.scenario import Origin, Scenario

CASE = Origin(template="case")
RUNTIMES = ("wasm", "v8")  # Their Python has no processes, threads or programs.
_numbers = count()


def case(*steps, **fields):
    """A scenario of a test's own. `run` adds it to the catalogue for as long as it plays, so it counts as shipped."""
    plain = {"name": "case", "title": "", "summary": "", "group": "work", "origin": CASE, "decoys": DECOYS}
    return Scenario(**plain | fields, steps=steps)


@contextmanager
def _in_the_catalogue(scenario):
    if scenario.origin != CASE:
        yield scenario
        return
    shipped = scenario.model_copy(update={"origin": Origin(template=f"case-{next(_numbers)}")})
    TASKS[shipped.origin.template] = shipped
    try:
        yield shipped
    finally:
        del TASKS[shipped.origin.template]


async def run(runtime, scenario, provider, posture, on_event=None, pool=None, **options):
    with _in_the_catalogue(scenario) as played:
        return await run_task(
            pool or Pool(runtime), RunRequest(played, provider, posture, on_event=on_event, **options)
        )


def slow(*values):
    """A case that repeats another's proof, and so runs only under `--slow`."""
    return pytest.param(*values, marks=pytest.mark.slow)


def declare(monkeypatch, provider, **traits):
    monkeypatch.setattr(provider, "traits", replace(provider.traits, **traits))


def open_rig(runtime, provider, posture, hosts=None):
    return Pool(runtime).open_rig(RigRequest(provider, posture, hosts=hosts))
