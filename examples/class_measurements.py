"""Prints a class's cold starts. In a notebook, `pandas.json_normalize(list(finished_runs(COURSE_ID)))` has every run.

LAB_URL=https://lab.example.edu LAB_TOKEN=... python class_measurements.py COURSE_ID
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

import requests


def finished_runs(course_id: int) -> Iterator[dict[str, Any]]:
    url = f"{os.environ['LAB_URL'].rstrip('/')}/api/v1/runs"
    headers = {"Authorization": f"Bearer {os.environ['LAB_TOKEN']}"}
    query = {"course": course_id, "limit": 500, "offset": 0}
    while True:
        (response := requests.get(url, query, headers=headers, timeout=60)).raise_for_status()
        if not (runs := response.json()["items"]):
            return
        # Picked here, since a run that ends between two pages would shift a list of only the finished.
        yield from (run for run in runs if run["state"] == "finished")
        query["offset"] += len(runs)


def print_starts(course_id: int) -> None:
    """Kinds of start are never pooled: a warm, emulated or contended one says little of the others."""
    starts_ms = defaultdict(list)
    for run in finished_runs(course_id):
        if run["cold_start_ms"] is not None and run["outcome"] not in ("cancelled", "lab_error"):
            kind = " ".join(filter(None, [run["start_kind"], run["qualifier"], "contended" * bool(run["overlapped"])]))
            starts_ms[run["provider"], run["posture"], kind].append(run["cold_start_ms"])
    for (provider, posture, kind), samples in sorted(starts_ms.items()):
        print(f"{provider}, {posture}, {kind}: median {median(samples):.0f} ms of {len(samples)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print_starts(int(sys.argv[1]))
