"""The lab as an installed package, with no checkout."""

import ast
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from labapp.cli.console import CommandError
from labapp.cli.site.confinement import check_packages_are_open
from sandboxes.policy.invocation import SCRIPT_VARIABLE, lab_command, lab_name, sudo_lab_command
from tests.labapp.cli.visitor import Visitor
from tests.live import CHECKOUT, Site

PROVIDERS = ["none", "docker", "gvisor", "wasm"]
# Where each of the checkout's folders is in the wheel.
PREFIXES = {"labapp": "", "sandboxes": "", "templates": "labapp/", "static": "labapp/"}
GIT = ("git", "-c", f"safe.directory={CHECKOUT}", "-C", CHECKOUT)
IMPORT_EVERYTHING = """
import django, importlib, pkgutil, labapp
django.setup()
for module in pkgutil.walk_packages(labapp.__path__, "labapp."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


def tracked():
    names = subprocess.check_output([*GIT, "ls-files", "-z", *PREFIXES], text=True).split("\0")
    return [Path(name) for name in names if (CHECKOUT / name).is_file()]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_tracked_file(wheel):
    expected = {f"{PREFIXES[path.parts[0]]}{path}" for path in tracked()}
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())

    assert {"labapp/static/css/base.css", "sandboxes/providers/wasm/step.wit"} <= expected
    assert expected - held == set()
    assert {name.partition("/")[0] for name in held if ".dist-info/" not in name} == {"labapp", "sandboxes"}


def texts(path):
    """What a user might be shown: a template, or the strings of a module other than its docstrings."""
    source = (CHECKOUT / path).read_text()
    if path.suffix != ".py" or "./lab" not in source:
        return [source]
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]


def test_only_what_needs_a_checkout_names_its_script():
    shown = [path for path in tracked() if path.suffix in (".py", ".html", ".yaml", ".md")]
    naming = {str(path) for path in shown if any(re.search(r"\./lab\b", text) for text in texts(path))}

    assert naming == {"sandboxes/policy/invocation.py", "labapp/cli/suite.py"}


def test_the_command_is_named_as_the_user_can_type_it(tmp_path, monkeypatch):
    assert (lab_name(), lab_command(), sudo_lab_command()) == ("./lab", "./lab", "sudo ./lab")

    script = tmp_path / "my env" / "sandbox-lab"
    script.parent.mkdir()
    script.touch(mode=0o755)
    monkeypatch.setenv(SCRIPT_VARIABLE, str(script))
    assert (lab_name(), lab_command()) == ("sandbox-lab", f"'{script}'")

    monkeypatch.setenv("PATH", str(script.parent))
    assert (lab_command(), sudo_lab_command()) == ("sandbox-lab", f"sudo '{script}'")


def test_packages_that_the_web_user_cannot_read_are_refused_with_the_fix(tmp_path):
    venv = tmp_path / "venv"
    sample = venv / "lib/django/__init__.py"
    sample.parent.mkdir(parents=True)
    sample.touch()
    subprocess.run(["chmod", "-R", "go=", tmp_path], check=True)

    with pytest.raises(CommandError, match="--user"):
        check_packages_are_open(sample, [Path("/usr")])
    with pytest.raises(CommandError) as refusal:
        check_packages_are_open(sample, [venv])
    subprocess.run(str(refusal.value).partition("Open it: ")[2], shell=True, check=True)

    check_packages_are_open(sample, [venv])


@pytest.fixture(scope="module", params=["wheel", "git"])
def venv(request, wheel):
    """Under a closed home folder, with whichever dependencies pip chooses. A git address installs the last commit."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="hôme ") as home:
        folder = Path(home, "lab")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True, umask=0o022)
        source = wheel if request.param == "wheel" else f"git+{CHECKOUT.as_uri()}"
        subprocess.run(
            [folder / "bin/pip", "install", "--quiet", source], check=True, cwd=home, umask=0o022, env=alone()
        )
        yield folder


def alone():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_an_installed_lab_does_the_main_job(venv, new_data_dir):
    script = venv / "bin/sandbox-lab"
    subprocess.run([venv / "bin/python", "-c", IMPORT_EVERYTHING], check=True, cwd=venv.parent, env=alone())

    with Site(new_data_dir(), command=[script], environment={"PYTHONPATH": ""}, cwd=venv.parent) as site:
        student = Visitor(site)
        course = re.search(r"/courses/\d+/", student.get("/courses/").text)[0]
        lab_page = student.get(re.search(r"/assignments/\d+/", student.get(course).text)[0])
        assets = re.findall(r'"(/static/[^"#]+)', lab_page.text + student.get("/tradeoff/").text)

        assert lab_page.ok
        assert "Inside or outside" in student.get(course).text
        assert "/static/css/lab-page.css" in assets
        assert [asset for asset in set(assets) if not student.get(asset).ok] == []
        assert student.outcomes("blast-radius", PROVIDERS, ["defensive"]) == ["completed"] * 4

        environment = alone() | {"LAB_DATA_DIR": str(new_data_dir())}
        second = subprocess.run([script, "up", f"--port={site.port}"], env=environment, capture_output=True, text=True)
        assert f"'{script}' up --port" in second.stderr
