"""`./lab test`: the same set-up as the site's, then pytest. `./lab providers --check` runs a part of it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from labapp.cli import needs
from labapp.cli.console import CommandError, progress
from labapp.cli.folders import SOURCE_ROOT
from sandboxes.machine.layout import is_root
from sandboxes.policy.posture import InputError

# Each holds gigabytes at times, so there are few. A later `-n 0` runs the tests in one process.
WORKERS = ("--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder")


def run_suite(arguments: list[str], *, slow: bool, quick: bool) -> NoReturn:
    if slow and quick:
        raise InputError({"--quick": "cannot be given with --slow"})
    command = pytest_command()
    if quick:
        needs.provide_for_quick_tests()
    else:
        if not is_root():
            progress("Without root, the tests of every provider but wasm will fail. The whole suite: sudo ./lab test")
        needs.provide_for_tests()
    # From inside the checkout, paths in the arguments mean what they would to pytest.
    if not Path.cwd().is_relative_to(SOURCE_ROOT):
        os.chdir(SOURCE_ROOT)
    os.execv(sys.executable, [*command, *WORKERS, *(["--slow"] if slow else ["--quick"] if quick else []), *arguments])


def passes_contract(provider: str) -> bool:
    """A short traceback shows no function's arguments, which may hold a key."""
    arguments = ["tests/sandboxes/test_contract.py", f"--check={provider}", "--verbose", "--no-header", "--tb=short"]
    with subprocess.Popen([*pytest_command(), *arguments], cwd=SOURCE_ROOT) as suite:
        try:
            return suite.wait() == 0
        except KeyboardInterrupt:  # It had the same Ctrl-C, and has sandboxes to destroy.
            suite.wait()
            raise


def pytest_command() -> list[str]:
    if not (SOURCE_ROOT / "tests" / "conftest.py").exists():
        raise CommandError("The tests are not part of the installed package. Run this with `./lab`, in a checkout.")
    options = ["-p", "no:cacheprovider"] if SOURCE_ROOT.stat().st_uid != os.geteuid() else []
    return [sys.executable, "-P", "-m", "pytest", *options]
