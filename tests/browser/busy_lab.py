"""A lab in mid-lesson, and what must hold of it after any fault."""

import json
from contextlib import suppress
from typing import NamedTuple

from playwright.sync_api import expect

from sandboxes.machine.layout import Layout
from tests.browser import steps
from tests.labapp.cli.visitor import Visitor, stored
from tests.live import wait_for

RECOVERY_S = 60
QUEUED_PROVIDERS = ("docker", "none", "wasm", "docker")
TICKER = """import os, time
while not os.path.exists("/workspace/%s"):
    print("tick", flush=True)
    time.sleep(0.2)
"""
STAY = {"provider": "docker", "posture": {"label": "brief", "base": "open", "wall_clock_s": 6}}


def lab_source(step_ids):
    """Each step's run lasts long enough to be interrupted, and any ending but the lab's own error solves it."""
    step = {"kind": "run", "title": "Stay", "text": "Run it.", "task": "run-forever", "runs": [STAY], "points": 1}
    about = {"format": 1, "name": "outages", "title": "Outages", "minutes": 5}
    return json.dumps(about | {"steps": [step | {"id": name} for name in step_ids]})


class Lesson(NamedTuple):
    assignment: int
    instructor: Visitor
    student: Visitor
    classmates: list[Visitor]


class BusyLab:
    """Both slots are taken, one by a lab attempt, and classmates wait. A Run page and a Lab page are open."""

    def __init__(self, site, lesson, run_page, lab_page, step):
        self._site, self._step, self.run_page, self.lab_page = site, step, run_page, lab_page
        self._earlier = stored(site, "select coalesce(max(id), 0) from runs_run")[0][0]
        # The attempt's run is short, so another keeps its slot until all else is ready.
        for provider, until in (("docker", "go"), ("none", "make-way")):
            lesson.instructor.submit("/", task="custom", provider=provider, posture="open", code=TICKER % until)
        ticker, holder = (run["id"] for run in self._runs())
        run_page.goto(f"/runs/{ticker}/")
        lab_page.goto(f"/assignments/{lesson.assignment}/steps/{step}/")
        wait_for(lambda: self._has_output(ticker) and self._has_output(holder), "both slots to be taken")
        lab_page.get_by_role("button", name="Start the runs").click()
        expect(lab_page.locator(".tile")).to_contain_text("1st in line")
        for classmate, provider in zip(lesson.classmates, QUEUED_PROVIDERS, strict=True):
            classmate.submit("/", task="hello", provider=provider, posture="open")
        attempted, *self._queued = (run["id"] for run in self._runs()[2:])
        self._running = [ticker, attempted]
        self._tell_tickers("make-way")
        wait_for(lambda: self._has_output(attempted), "the attempt's run")
        self._events_before = self._events()
        assert [run["state"] for run in self._runs()] == ["running", "finished", "running"] + ["queued"] * 4

    def assert_recovers(self, outcomes):
        """Call it as service returns. `outcomes` are those that the runs that were open may have."""
        wait_for(self._let_all_end, "every run to end", RECOVERY_S)
        runs = {run["id"]: run for run in self._runs()}
        assert {runs[run]["outcome"] for run in self._running} <= outcomes, [run["results"] for run in runs.values()]
        assert {runs[run]["outcome"] for run in self._queued} == {"completed"}, [r["results"] for r in runs.values()]
        assert sorted(self._queued, key=lambda run: runs[run]["started_at"]) == self._queued
        self._assert_events_are_whole()
        steps.assert_each_event_is_shown_once(self.run_page)
        expect(self.run_page.locator("#connection")).to_be_empty()
        self._assert_is_graded_once(runs[self._running[-1]])
        wait_for(lambda: not list(Layout(self._site.data_dir).stages_dir.iterdir()), "the stages to go")

    def _let_all_end(self):
        self._tell_tickers("go")
        return all(run["outcome"] for run in self._runs())

    def _tell_tickers(self, word):
        for workspace in Layout(self._site.data_dir).stages_dir.glob("*/files/workspace"):
            with suppress(OSError):  # It may have just gone.
                (workspace / word).touch()

    def _has_output(self, run):
        return any(owner == run and json.loads(line)["kind"] == "stdout" for owner, _, line in self._events())

    def _assert_events_are_whole(self):
        events = self._events()
        assert set(self._events_before) < set(events)
        for run in self._running + self._queued:
            own = [json.loads(line) for owner, _, line in events if owner == run]
            assert [event["seq"] for event in own] == list(range(1, len(own) + 1))
            assert [event for event in own if event["kind"] == "finished"] == own[-1:]

    def _assert_is_graded_once(self, run):
        """The page is never reloaded. The assignment allows one attempt."""
        if run["outcome"] == "lab_error":
            expect(self.lab_page.locator(".attempt")).to_contain_text("Interrupted")
            assert (self._scores(), run["charged_cpu_s"]) == ([(0, 0)], 0)
            self.lab_page.get_by_role("button", name="Run again").click()
        expect(self.lab_page.locator(f"#to-{self._step}")).to_contain_text("Solved")
        expect(self.lab_page.locator("#connection")).to_be_empty()
        expect(self.lab_page.locator(".attempt h3")).to_have_text(["Attempt 1"])
        assert self._scores() == [(1, 1)]

    def _scores(self):
        query = "select points, attempts_used from coursework_score where step = ?"
        return list(map(tuple, stored(self._site, query, self._step)))

    def _runs(self):
        return stored(self._site, "select * from runs_run where id > ? order by id", self._earlier)

    def _events(self):
        query = "select run_id, seq, line from runs_storedevent where run_id > ? order by run_id, seq"
        return list(map(tuple, stored(self._site, query, self._earlier)))
