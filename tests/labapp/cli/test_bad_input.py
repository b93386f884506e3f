import os
import socket
import subprocess
import sys

import pytest
import typer
from typer.core import TyperOption

from labapp.cli.commands import app
from sandboxes.policy.posture import InputError
from tests.live import CHECKOUT, lab

HELLO = "run --task hello --provider wasm --posture open"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --task hello --provider kata --posture open", "provider: there is no provider 'kata'"),
        ("run --task helo --provider wasm --posture open", "task: there is no task 'helo'"),
        ("run --provider wasm --posture open", "task: give either --task NAME_OR_FILE or --file F.py"),
        (f"{HELLO} --file empty.py", "task: give either --task NAME_OR_FILE or --file F.py"),
        ("run --task hello --provider wasm --posture strict", "posture: 'strict' is neither a file nor a preset"),
        ("run --task hello --provider wasm --posture bad.yaml", "egress: should be"),
        ("run --task hello --provider wasm --posture .", "posture: cannot read .: Is a directory"),
        ("run --task hello --provider wasm --posture /dev/zero", "posture: the file is over 64 KB"),
        (f"{HELLO} --set colour=red", "colour: unknown key"),
        (f"{HELLO} --set memory_mb=0", "memory_mb: should be greater than"),
        (f"{HELLO} --set pids=-1", "pids: should be greater than"),
        (f"{HELLO} --set wall_clock_s=inf", "wall_clock_s: should be a finite number"),
        (f"{HELLO} --set memory_mb=999999", "memory_mb: 999999 is above the ceiling"),
        ("run --file missing.py --provider wasm --posture open", "file: cannot read missing.py"),
        ("run --file long.py --provider wasm --posture open", "file: the code is over the limit of 256 KB"),
        ("run --file empty.py --provider wasm --posture open", "code: is empty"),
        ("run --file picture.py --provider wasm --posture open", "file: picture.py is not UTF-8 text"),
        ("bench --provider kata", "provider: there is no provider 'kata'"),
        (f"{HELLO} --task hello", "task: --task takes one value, and was given 2 times"),
        (f"{HELLO} --fail-on breached,leaked", "fail-on: 'leaked' is not one of"),
        (f"{HELLO} --junit missing/report.xml", "junit: cannot write"),
        ("up --port=8001 --port 8002", "port: --port takes one value"),
        ("bench --samples 0", "--samples"),
        ("up --port 70000", "--port"),
        ("up --workers 0", "--workers"),
        ("up --port 80", "port: the site never runs as root"),
        ("up --host=", "host: is empty"),
    ],
)
def test_bad_input_names_its_field_and_starts_nothing(tmp_path, command, message):
    (tmp_path / "bad.yaml").write_text("egress: sometimes\n")
    (tmp_path / "long.py").write_text("#" * (256 * 1024 + 1))
    (tmp_path / "empty.py").write_text("\n")
    (tmp_path / "picture.py").write_bytes(b"\x89PNG\xff\n")

    result = lab(*command.split(), data_dir=tmp_path / "data", cwd=tmp_path)

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert not (tmp_path / "data").exists()


def test_every_option_that_takes_one_value_refuses_a_second():
    refused, repeatable = set(), set()
    for name, command in typer.main.get_command(app).commands.items():
        for option in (each for each in command.params if isinstance(each, TyperOption) and not each.is_flag):
            try:
                command.make_context(name, [option.opts[0], "1", option.opts[0], "2"], resilient_parsing=True)
                repeatable.add(f"{name} {option.opts[0]}")
            except InputError:
                refused.add(f"{name} {option.opts[0]}")
    assert repeatable == {"run --set", "run --provider", "run --posture", "run --fail-on", "bench --provider"}
    assert {"run --junit", "web --host", "providers --check", "bench --samples"} <= refused


@pytest.mark.parametrize(
    ("command", "database", "exit_code"),
    [
        ("providers", "", 0),
        ("sign-in-link student", "", 1),
        ("backup lab.backup", "postgres://lab:x@127.0.0.1:1/lab", 1),
    ],
)
def test_a_command_that_only_reads_makes_no_data_folder(tmp_path, command, database, exit_code):
    settings = {"LAB_DATA_DIR": str(tmp_path / "mistyped"), "DATABASE_URL": database}

    result = lab(*command.split(), env=os.environ | settings, cwd=tmp_path)

    assert (result.returncode, "No site has run in" in result.stderr) == (exit_code, bool(exit_code))
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_provider_in_the_setting_is_named_before_anything_starts(tmp_path):
    result = lab("up", env=os.environ | {"LAB_DATA_DIR": str(tmp_path / "data"), "LAB_PROVIDERS": "none,dokcer"})

    assert result.returncode
    assert "LAB_PROVIDERS: there is no provider 'dokcer'" in result.stderr
    assert not (tmp_path / "data").exists()


def test_a_busy_port_names_the_way_forward(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = lab("up", "--port", port, data_dir=tmp_path / "data")

    assert result.returncode == 1
    assert f"Port {port} is in use" in result.stderr
    assert f"./lab up --port {port + 1}" in result.stderr
    assert (tmp_path / "data").exists()


def test_a_host_that_is_not_this_machine_is_refused(tmp_path):
    result = lab("up", "--host", "203.0.113.7", data_dir=tmp_path)

    assert result.returncode == 2
    assert "host: '203.0.113.7' is not an address of this machine" in result.stderr


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text(""), "Cannot make the data folder"),
        (lambda path: (path.mkdir(), path.chmod(0o1777)), "Every user can write"),
        (lambda path: (path.mkdir(), os.chown(path, 65534, 65534)), "belongs to another user"),
    ],
)
def test_an_unusable_data_folder_names_the_way_forward(tmp_path, spoil, message):
    spoil(tmp_path / "data")

    result = lab("providers", data_dir=tmp_path / "data")

    assert result.returncode == 1
    assert message in result.stderr
    assert "Set LAB_DATA_DIR" in result.stderr


def test_an_unsupported_system_names_the_way_forward(tmp_path):
    (tmp_path / "uname").write_text("#!/bin/sh\necho Darwin\n")
    (tmp_path / "uname").chmod(0o755)

    result = lab("up", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})

    assert result.returncode == 1
    assert "need Linux" in result.stderr
    assert "Docker Compose: see docs/deployment.md" in result.stderr


@pytest.mark.parametrize("command", ["runserver", "check"])
def test_manage_py_without_the_lab_points_to_lab_up(command):
    # -S leaves out the installed packages, as on a machine where ./lab has never run.
    result = subprocess.run([sys.executable, "-S", CHECKOUT / "manage.py", command], capture_output=True, text=True)

    assert result.returncode == 1
    assert "sudo ./lab up" in result.stderr
    assert "Traceback" not in result.stderr
