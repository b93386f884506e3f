"""Django reads its settings once, so the tests on PostgreSQL run in a process of their own."""

import subprocess
import sys

import pytest

from tests.live import CHECKOUT, ENDING_WITH_PARENT


def check_on_postgres(*arguments):
    command = [*ENDING_WITH_PARENT, sys.executable, "-m", "pytest", "--postgres", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run([*command, *arguments], cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.heavy
def test_the_races():
    check_on_postgres("tests/labapp/cluster/test_races.py")


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_all_that_uses_the_database():
    check_on_postgres("tests/labapp")
