"""Takes a backup while a class launches, restores it into a new folder, and exits 1 unless it is whole.

The restored database is compared with the site's own, row by row, without the code that made the backup.
"""

import argparse
import asyncio
import json
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.classroom import HELLO, Student, class_site, own_data_dir, signed_in
from labapp.cli.site.folder import SiteFolder
from tests.live import Site, lab

LOAD_LIMIT_S = 600
RUNS, EVENTS = "runs_run", "runs_storedevent"
# A heartbeat changes all the time, and a migration is recorded when it is applied.
CHANGING = ("runs_heartbeat", "django_migrations", "sqlite_sequence")

Row = dict[str, object]
Tables = dict[str, list[Row]]


def read_tables(data_dir: Path) -> Tables:
    with closing(sqlite3.connect(SiteFolder(data_dir).database)) as database:
        database.row_factory = sqlite3.Row
        database.execute("begin")
        names = [name for (name,) in database.execute("select name from sqlite_master where type = 'table'")]
        return {name: [dict(row) for row in database.execute(f"select * from {name}")] for name in names}


def command(*arguments: object, data_dir: Path) -> float:
    """Returns the seconds that it took."""
    began, done = time.monotonic(), lab(*arguments, data_dir=data_dir)
    if done.returncode:
        sys.exit(done.stderr)
    return time.monotonic() - began


async def keep_launching(student: Student, provider: str, has_finished_one: asyncio.Event) -> None:
    while True:
        await student.watch(await student.launch(**HELLO | {"provider": provider}))
        has_finished_one.set()


async def back_up_under_load(site: Site, count: int, provider: str, path: Path) -> Tables:
    """Returns what was stored before the backup began."""
    has_finished_one = asyncio.Event()
    async with asyncio.timeout(LOAD_LIMIT_S), signed_in(site, count) as students, asyncio.TaskGroup() as group:
        load = [group.create_task(keep_launching(student, provider, has_finished_one)) for student in students]
        for _ in students:
            await has_finished_one.wait()
            has_finished_one.clear()
        before = await asyncio.to_thread(read_tables, site.data_dir)
        marks = [len(student.page_ms) for student in students]
        took_s = await asyncio.to_thread(command, "backup", path, data_dir=site.data_dir)
        earlier = median(ms for student, mark in zip(students, marks, strict=True) for ms in student.page_ms[:mark])
        during = median(ms for student, mark in zip(students, marks, strict=True) for ms in student.page_ms[mark:])
        for task in load:
            task.cancel()
    print(f"The backup took {took_s:.1f} s. The median page took {during / earlier:.2f} times as long meanwhile.")
    return before


def missing_from(restored: Tables, before: Tables) -> int:
    """Rows that were stored before the backup began. An open run's row goes on changing, so only its id counts."""
    still_open = {run["id"] for run in before[RUNS] if run["state"] != "finished"}

    def key(table: str, row: Row) -> tuple[str, object]:
        return table, row["id"] if table == RUNS and row["id"] in still_open else frozenset(row.items())

    def keys(tables: Tables) -> set[tuple[str, object]]:
        return {key(table, row) for table, rows in tables.items() if table not in CHANGING for row in rows}

    return len(keys(before) - keys(restored))


def lines_by_run(tables: Tables) -> dict[object, list[str]]:
    lines: dict[object, list[str]] = {run["id"]: [] for run in tables[RUNS]}
    for event in sorted(tables[EVENTS], key=lambda event: int(str(event["seq"]))):
        lines[event["run_id"]].append(str(event["line"]))
    return lines


def checks(data_dir: Path, before: Tables, after: Tables) -> dict[str, bool]:
    restored = read_tables(data_dir)
    with closing(sqlite3.connect(SiteFolder(data_dir).database)) as database:
        faults = [*database.execute("pragma integrity_check"), *database.execute("pragma foreign_key_check")]
    lines, own_lines = lines_by_run(restored), lines_by_run(after)
    finished = [run for run in restored[RUNS] if run["outcome"] != "lab_error"]
    ended = [run["id"] for run in restored[RUNS] if "restored from a backup" in str(run["results"])]
    print(f"It holds {len(finished)} finished runs, {len(ended)} that were open, and {len(restored[EVENTS])} events.")
    return {
        "the site went on storing, and had runs open": len(after[EVENTS]) > len(before[EVENTS]) and bool(ended),
        "SQLite's integrity and foreign key checks pass": faults == [("ok",)],
        "all that was stored before it began is there": missing_from(restored, before) == 0,
        "each finished run is the site's own, with all its events": bool(finished)
        and all(run in after[RUNS] and lines[run["id"]] == own_lines[run["id"]] for run in finished),
        "each open run has its events so far, and ended as a lab error": all(
            lines[pk][:-1] == own_lines[pk][: len(lines[pk]) - 1]
            and json.loads(lines[pk][-1])["data"] == {"outcome": "lab_error"}
            for pk in ended
        ),
        "no run is left open, or failed for another cause": len(finished) + len(ended) == len(restored[RUNS])
        and all(run["state"] == "finished" for run in restored[RUNS]),
    }


async def can_launch(site: Site, provider: str) -> bool:
    async with signed_in(site, 1) as [student]:
        watched = await student.watch(await student.launch(**HELLO | {"provider": provider}))
    return [events[-1]["data"]["outcome"] for events in watched.events.values()] == ["completed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--provider", default="docker")
    options = parser.parse_args()
    settings = {"LAB_PROVIDERS": options.provider}
    with own_data_dir("restored") as data_dir:
        path = data_dir / "lab.backup"
        with class_site("backup", options.students, settings) as site:
            before = asyncio.run(back_up_under_load(site, options.students, options.provider, path))
            after = read_tables(site.data_dir)
        print(f"The restore took {command('restore', path, data_dir=data_dir):.1f} s.")
        results = checks(data_dir, before, after)
        with Site(data_dir, environment=settings) as restored:
            results["the demo passwords are the same"] = restored.passwords == site.passwords != {}
            results["a student signs in to it, and a run completes"] = asyncio.run(
                can_launch(restored, options.provider)
            )
    for words, holds in results.items():
        print(f"{'holds ' if holds else 'MISSED'}  {words}")
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
