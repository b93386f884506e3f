"""Times pages with a term's runs stored, and with a tenth of them. Exits 1 if any takes more than twice as long.

Three launches run in real sandboxes. All else is copies of their rows, dealt to a class of fixed size, and half are
attempts at its assignments. Each database gets a web process, and the two are asked in turns, over HTTP.
"""

import argparse
import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import django
from django.core.management import call_command

from benchmarks.classroom import PASSWORD, Student, class_site, own_data_dir
from labapp.cli.site.programs import UVICORN_OPTIONS
from tests.environment import TESTS_DIR
from tests.labapp.cli.visitor import Visitor
from tests.live import CHECKOUT, ENDING_WITH_PARENT, free_port, is_listening, wait_for

TARGET_RATIO = 2
ASSIGNMENTS = 7
PROVIDERS = ["none", "docker", "gvisor", "wasm"]
LAUNCHES = [
    ("hello", PROVIDERS, ["defensive"]),
    ("blast-radius", PROVIDERS, ["open", "defensive"]),
    ("read-ssh-key", ["docker"], ["open", "defensive"]),
]
DISK_BYTES_AN_EVENT = 700  # With its share of the runs, and of the smaller database.
DATABASE = "web/lab.sqlite3"


def copy_database(source: Path, data_dir: Path) -> None:
    (data_dir / DATABASE).parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(data_dir / DATABASE)) as copy:
        original.backup(copy)


def make_real_runs(data_dir: Path) -> None:
    with class_site("history", students=0) as site:
        visitor = Visitor(site)
        runs = [run for launch in LAUNCHES for run in visitor.finished(visitor.launch(*launch))]
        if any(run["outcome"] == "lab_error" for run in runs):
            sys.exit("A run ended as a lab error, so there is no figure.")
        copy_database(site.data_dir / DATABASE, data_dir)


def fill(tenth_dir: Path, whole_dir: Path, sizes: argparse.Namespace) -> list[dict[tuple[str, str], str]]:
    """Returns the pages of each, by viewer and name."""
    os.environ.update(DJANGO_SETTINGS_MODULE="labapp.config.settings", LAB_DATA_DIR=str(whole_dir))
    django.setup()
    from django.contrib.auth.hashers import make_password
    from django.db import connection

    from labapp.accounts.models import User
    from labapp.comparison import baseline
    from labapp.courses.models import Course, Role
    from labapp.coursework.models import Attempt, Score
    from labapp.runs.models import Run, StoredEvent
    from tests.labapp.term import Term

    call_command("migrate", verbosity=0)
    course = Course.objects.earliest("pk")
    for number in range(2, sizes.students + 1):
        course.enrolments.create(user=User.objects.create(username=f"student-{number}"), role=Role.STUDENT)
    User.objects.update(password=make_password(PASSWORD))
    term, pages = Term(course, ASSIGNMENTS, runs_a_day=sizes.runs / 100), []
    term.add_baseline(len(baseline.planned()))
    for share in (10, 1):
        began = time.monotonic()
        connection.cursor().execute("PRAGMA journal_mode=OFF")  # Until it is next opened. It halves the writing.
        term.grow_to(sizes.runs // share, sizes.events // share)
        counts = [
            f"{model.objects.count():,} {model._meta.verbose_name}s" for model in (Run, StoredEvent, Attempt, Score)
        ]
        print(f"{', '.join(counts)}, after {time.monotonic() - began:.0f} s.", flush=True)
        run = Run.objects.filter(owner__username="student", task_name="blast-radius", provider="docker").last()
        pages.append(pages_of(course.pk, term.assignments[0].pk, run.pk))
        connection.close()
        if share > 1:
            copy_database(whole_dir / DATABASE, tenth_dir)
    return pages


def pages_of(course: int, assignment: int, run: int) -> dict[tuple[str, str], str]:
    shared = {
        "History": "/history/",
        "Run": f"/runs/{run}/",
        "Tradeoff": "/tradeoff/",
        "Tradeoff, class": f"/tradeoff/?course={course}",
    }
    students = {"Launch": "/", "Lab": f"/assignments/{assignment}/", "Usage": "/usage/"}
    staffs = {"Gradebook": f"/courses/{course}/gradebook/", "Gradebook, by step": f"/assignments/{assignment}/grades/"}
    by_viewer = {"student": shared | students, "instructor": shared | staffs}
    return {(viewer, name): path for viewer, paths in by_viewer.items() for name, path in paths.items()}


@contextmanager
def listening(command: list[str], port_option: str, **variables: str):
    port = free_port()
    command = [*ENDING_WITH_PARENT, *command, port_option, str(port)]
    with subprocess.Popen(command, env=os.environ | variables, cwd=CHECKOUT, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: is_listening(port), "a server to start")
            yield port
        finally:
            server.terminate()


@contextmanager
def served(data_dir: Path):
    """The web process, and the Redis that signing in needs."""
    web = [sys.executable, "-m", "uvicorn", "labapp.asgi:application", *UVICORN_OPTIONS]
    with (
        listening(["redis-server", "--bind", "127.0.0.1", "--save", ""], "--port") as redis,
        listening(web, "--port", LAB_DATA_DIR=str(data_dir), LAB_REDIS_URL=f"redis://127.0.0.1:{redis}/0") as port,
    ):
        yield f"http://127.0.0.1:{port}"


async def medians_ms(urls: list[str], pages: list[dict[tuple[str, str], str]], samples: int) -> dict:
    """For each page, one median for each site. The first round loads code and templates, and is left out."""
    taken = {page: [[] for _ in urls] for page in pages[0]}
    async with AsyncExitStack() as stack:
        browsers = {(url, login): Student(url, login) for url in urls for login in ("student", "instructor")}
        for browser in browsers.values():
            await stack.enter_async_context(browser.session)
            await browser.sign_in()
        for turn in range(samples + 1):
            for page, times_ms in taken.items():
                for site in (turn % 2, 1 - turn % 2):
                    await (browser := browsers[urls[site], page[0]]).get(pages[site][page])
                    times_ms[site].append(browser.page_ms[-1])
    return {page: [median(each[1:]) for each in times_ms] for page, times_ms in taken.items()}


def parse_sizes() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000, choices=range(2000, 500_001), metavar="2000..500000")
    parser.add_argument("--events-a-run", type=int, default=50, choices=range(10, 101), metavar="10..100")
    parser.add_argument("--students", type=int, default=60, choices=range(1, 1001), metavar="1..1000")
    parser.add_argument("--samples", type=int, default=15, choices=range(1, 201), metavar="1..200")
    parser.add_argument("--copy", type=Path, metavar="DATABASE", help="a demo lab's, in place of new real runs")
    sizes = parser.parse_args()
    sizes.events = sizes.runs * sizes.events_a_run
    if sizes.copy and not sizes.copy.is_file():
        parser.error(f"there is no file {sizes.copy}")
    TESTS_DIR.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(TESTS_DIR).free < (needed := sizes.events * DISK_BYTES_AN_EVENT):
        parser.error(f"{TESTS_DIR} needs {needed / 1e9:.1f} GB free")
    return sizes


def main() -> None:
    sizes = parse_sizes()
    with ExitStack() as stack:
        tenth_dir, whole_dir = folders = [stack.enter_context(own_data_dir("history")) for _ in range(2)]
        if sizes.copy:
            copy_database(sizes.copy, whole_dir)
        else:
            make_real_runs(whole_dir)
        pages = fill(tenth_dir, whole_dir, sizes)
        os.sync()  # Or the disk would still be catching up during the samples.
        urls = [stack.enter_context(served(folder)) for folder in folders]
        figures = asyncio.run(medians_ms(urls, pages, sizes.samples))
    print(f"Medians of {sizes.samples}, for {sizes.students} students: a tenth, the whole, and their ratio.")
    missed = [page for page, (tenth_ms, whole_ms) in figures.items() if whole_ms > TARGET_RATIO * tenth_ms]
    for page, (tenth_ms, whole_ms) in figures.items():
        line = f"{page[0]:11}{page[1]:19}{tenth_ms:6.0f} ms{whole_ms:6.0f} ms{whole_ms / tenth_ms:7.2f}"
        print(line, "MISSED" if page in missed else "")
    print(f"The target of {TARGET_RATIO} is {'MISSED' if missed else 'met'}.")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
