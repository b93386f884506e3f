"""Each part of one real site is killed in mid-run, and its data folder, a tmpfs of its own, is filled."""

import errno
import os
import shutil
import signal
from contextlib import contextmanager
from functools import partial
from itertools import repeat

import pytest
import redis
from playwright.sync_api import expect

from benchmarks.classroom import PASSWORD, enrol, in_django
from sandboxes.machine import kernel
from sandboxes.machine.cgroups import Cgroup
from sandboxes.machine.layout import Layout
from sandboxes.providers.containers.engine import Engine
from sandboxes.runtime import reap
from tests.browser import steps
from tests.browser.busy_lab import QUEUED_PROVIDERS, BusyLab, Lesson, lab_source
from tests.labapp.cli.visitor import Visitor, stored
from tests.live import Site, read_until, started, wait_for
from tests.programs import program, restart_held

pytestmark = [pytest.mark.slow, pytest.mark.alone]

FAULTS = ("runner", "web", "redis", "dockerd", "containerd", "disk")
FINISH, LAB_ERROR = {"completed", "timed_out"}, {"lab_error"}
DISK_MB = 1400  # The builds, and the free space without which a runner starts nothing.
TYPED = 'print("Zoë\'s <b>own</b> code, which must not be lost")\n# A second line'
ASSIGN = """
from django.utils import timezone
from labapp.courses.models import Course
assignments = Course.objects.earliest("pk").assignments
print(assignments.create(title="Outages", source={source!r}, opens_at=timezone.now(), attempts=1).pk)
"""


@pytest.fixture(scope="module")
def site(new_data_dir, tmp_path_factory):
    disk = tmp_path_factory.mktemp("disk")
    kernel.mount_tmpfs(disk, f"size={DISK_MB}m,mode=700", flags=0)
    try:
        with Site(new_data_dir(under=disk), environment={"LAB_SLOTS": "2"}) as running:
            yield running
        reap(running.data_dir)
    finally:
        kernel.unmount(disk)


@pytest.fixture(scope="module")
def lesson(site):
    enrol(site, len(QUEUED_PROVIDERS))
    classmates = [Visitor(site, f"student-{number}", PASSWORD) for number, _ in enumerate(QUEUED_PROVIDERS, 1)]
    assignment = int(in_django(site, ASSIGN.format(source=lab_source(FAULTS))))
    return Lesson(assignment, Visitor(site, "instructor"), Visitor(site), classmates)


@pytest.fixture
def page_of(site, open_page):
    def page_of(visitor):
        page = open_page(user=None)
        page.context.add_cookies([{"name": k, "value": v, "url": site.url} for k, v in visitor.cookies.items()])
        return page

    return page_of


@pytest.fixture
def typing(lesson, page_of):
    """A Launch page with code typed into it."""
    page = page_of(lesson.student)
    page.goto("/?task=custom&provider=none&posture=open")
    page.locator("#code").fill(TYPED)
    return page


@pytest.fixture
def get_busy(site, lesson, page_of):
    return partial(BusyLab, site, lesson, page_of(lesson.instructor), page_of(lesson.student))


@contextmanager
def killed(site, name, word):
    """`./lab up` starts it again once this is left."""
    with restart_held(site, name):
        os.kill(program(site, word), signal.SIGKILL)
        wait_for(lambda: f"The {name} process ended" in site.output, f"word of {name}")
        yield


def lab_processes(data_dir):
    return Cgroup(Layout(data_dir).cgroup_name).processes()


def lose_the_jobs(site):
    """As a runner does that is killed between taking its jobs and claiming a run."""
    with redis.Redis(port=site.redis_port, password=site.redis_setting("requirepass")) as broker:
        assert broker.delete(*broker.scan_iter(_type="list"))


def test_the_runner_is_killed_and_its_reaper_spares_another_lab(site, get_busy, new_data_dir, tmp_path):
    (tmp_path / "task.py").write_text('import time\nprint("waiting", flush=True)\ntime.sleep(110)')
    command, other = (
        ["run", "--file", tmp_path / "task.py", "--provider", "none", "--posture", "open"],
        new_data_dir(),
    )
    with started(*command, data_dir=other) as neighbour:
        read_until(neighbour, "| waiting")
        busy, theirs = get_busy("runner"), lab_processes(other)
        with killed(site, "runner", "labapp.runner"):
            lose_the_jobs(site)
            assert (left := lab_processes(site.data_dir))
        busy.assert_recovers(LAB_ERROR)
        assert not left & lab_processes(site.data_dir)
        assert set() < theirs <= lab_processes(other)
        assert neighbour.poll() is None


def test_the_web_process_is_killed(site, get_busy):
    busy = get_busy("web")
    with killed(site, "web", "uvicorn"):
        for page in (busy.run_page, busy.lab_page):
            expect(page.locator("#connection")).to_contain_text("Reconnecting")
    steps.until_more_output(busy.run_page)
    busy.assert_recovers(FINISH)


def test_redis_is_killed(site, get_busy, typing, open_page):
    stranger = open_page(user=None)
    stranger.goto("/")
    stranger.get_by_label("Username").fill("instructor")
    stranger.get_by_label("Password").fill(site.passwords["instructor"])
    busy = get_busy("redis")
    with killed(site, "redis", "redis-server"):
        steps.click_launch(typing)
        steps.until_more_output(busy.run_page)
        stranger.get_by_role("button", name="Sign in").click()
        expect(stranger.locator("main")).to_contain_text("Redis, a service that the lab needs")
    busy.assert_recovers(FINISH)
    expect(typing.locator(".tile")).to_contain_text("must not be lost")


def test_the_engine_is_killed(site, get_busy):
    busy = get_busy("dockerd")
    os.kill(Engine(Layout(site.data_dir)).pid, signal.SIGKILL)
    busy.assert_recovers(LAB_ERROR)


def test_the_engines_containerd_is_killed(site, get_busy):
    busy = get_busy("containerd")
    pid = int((Layout(site.data_dir).engine_dir / "exec/containerd/containerd.pid").read_text())
    assert pid in lab_processes(site.data_dir)
    os.kill(pid, signal.SIGKILL)
    busy.assert_recovers(FINISH | LAB_ERROR)


@contextmanager
def full_disk(site):
    filler = site.data_dir / "filler"
    assert site.data_dir.parent.is_mount()
    try:
        with filler.open("wb", buffering=0) as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(filler).free - 2**23)
            file.seek(0, os.SEEK_END)
            # SQLite would go on for a while in the space that its log has already.
            wait_for(lambda: stored(site, "pragma wal_checkpoint(truncate)")[0][0] == 0, "a checkpoint")
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                file.writelines(repeat(bytes(2**20), DISK_MB))
        yield
    finally:
        filler.unlink()


def test_the_data_folder_fills(site, get_busy, typing):
    log = site.data_dir / "logs/web.log"
    busy = get_busy("disk")
    with full_disk(site):
        expect(busy.run_page.locator("#live")).to_contain_text("disk is full")
        typing.get_by_role("button", name="Launch").click()
        expect(typing.locator("main")).to_contain_text("disk is full")
        expect(typing.get_by_label("What you wrote")).to_have_value(TYPED)
        for _ in range(5):  # Their tracebacks are more than the last block of the log, and its buffer, can hold.
            with typing.expect_navigation():
                typing.get_by_role("button", name="Send it again").click()
        reader = typing.context.new_page()
        assert [reader.goto(path).status for path in (busy.lab_page.url, "/history/", "/")] == [200] * 3
    typing.get_by_role("button", name="Send it again").click()
    busy.assert_recovers(FINISH | LAB_ERROR)
    expect(typing.locator(".tile")).to_contain_text("Zoë's <b>own</b> code")
    logged = log.stat().st_size
    typing.request.get("/", headers={"Host": "elsewhere.test"})
    wait_for(lambda: b"elsewhere.test" in log.read_bytes()[logged:], "the log to go on")
