"""`./lab test`: the same set-up as the site's, then pytest."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from labapp.cli import needs
from labapp.cli.console import CommandError, progress
from labapp.cli.folders import SOURCE_ROOT
from sandboxes.machine.layout import is_root


def run_suite(slow: bool, arguments: list[str]) -> NoReturn:
    if not (SOURCE_ROOT / "tests" / "conftest.py").exists():
        raise CommandError("The tests are not part of the installed package. Run `./lab test` in a checkout.")
    if not is_root():
        progress("Without root, the tests of every provider but wasm will fail. The whole suite: sudo ./lab test")
    needs.provide_for_tests()
    options = ["--slow"] if slow else []
    if SOURCE_ROOT.stat().st_uid != os.geteuid():
        options += ["-p", "no:cacheprovider"]
    # From inside the checkout, paths in the arguments mean what they would to pytest.
    if not Path.cwd().is_relative_to(SOURCE_ROOT):
        os.chdir(SOURCE_ROOT)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "pytest", *options, *arguments])
