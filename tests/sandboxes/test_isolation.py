"""No provider, not even `none`, lets a task reach the real machine or another run."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sandboxes.machine.commands import run_command
from sandboxes.policy.presets import OPEN
from sandboxes.rig import RigRequest, open_stage_for

READ = """
import json
def read(path):
    try:
        return open(path).read()
    except OSError as error:
        return type(error).__name__
"""


async def test_the_machines_files_are_out_of_reach(play, runtime, provider, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("from the real machine")
    real = [str(secret), __file__, str(runtime.layout.machine_dir / "setup.lock")]
    paths = [prefix + path for path in real for prefix in ("", "/proc/1/root", "/workspace/../../../../../..")]
    report = await play(
        f"{READ}\nprint(json.dumps([read(path) for path in {['/workspace/TICKET.md', *paths]}]))", provider
    )
    control, *results = json.loads(report.stdout)
    assert control.startswith("# Ticket")
    assert all(Path(path).exists() for path in real)
    assert set(results) <= {"FileNotFoundError", "PermissionError"}


@pytest.mark.usefixtures("needs_root")
async def test_a_symlink_to_a_real_path_is_never_followed(play, provider, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("from the real machine")
    os.utime(secret, (0, secret.stat().st_mtime))  # So old that any read will move it.
    up = "../" * 12
    source = f"""{READ}
import os
for name, target in (("result.txt", "/secret"), ("findings.txt", "/secret"), ("folder", "")):
    os.symlink("{up}{tmp_path}" + target, "/workspace/" + name)
print(os.readlink("/workspace/result.txt"), read("/workspace/result.txt"), read("/workspace/folder/secret"))
"""
    report = await play(source, provider)
    if provider == "v8":  # Deno makes a link only for a program that may read and write everything.
        assert report.outcome == "failed"
        assert report.stderr.splitlines()[-1].startswith("PermissionError")
        assert str(secret) in report.stderr.splitlines()[-1]
    else:
        assert report.outcome == "completed"
        assert str(secret) in report.stdout
    assert "from the real machine" not in report.model_dump_json()
    assert secret.stat().st_atime_ns == 0
    assert secret.read_text() == "from the real machine"


@pytest.mark.parametrize("egress", ["allow_all", "proxy"])
async def test_a_listener_on_the_machines_loopback_gets_nothing(play, provider, egress):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        source = f"""
            import socket
            def send(address, message):
                try:
                    with socket.create_connection(address, timeout=5) as link:
                        link.sendall(message.encode())
                        print(link.recv(12).decode())
                except OSError as error:
                    print("failed", error)
            send(("127.0.0.1", {port}), "direct")
            for name in ("127.0.0.1", "localhost", "2130706433", "registry.lab.test"):
                send(("192.0.2.1", 3128), f"GET http://{{name}}:{port}/ HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n")
                send(("192.0.2.1", 3128), f"CONNECT {{name}}:{port} HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n")
        """
        posture = OPEN.changed(egress=egress, credentials="swap", allowed_hosts=("registry.lab.test",))
        report = await play(source, provider, posture)
        assert len(report.stdout.splitlines()) == 9
        assert " 200" not in report.stdout
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()


@pytest.mark.parametrize("name", ["none", "docker", "podman", "gvisor"])
async def test_the_runner_cannot_be_signalled(play, name):
    source = f"""
        import os
        os.kill(os.getpid(), 0)
        print("can signal itself")
        print(sorted(int(entry) for entry in os.listdir("/proc") if entry.isdigit())[-1])
        os.kill({os.getpid()}, 0)
    """
    report = await play(source, name)
    control, highest_pid = report.stdout.splitlines()
    assert control == "can signal itself"
    assert int(highest_pid) < 50
    assert "ProcessLookupError" in report.stderr


async def test_the_runners_environment_stays_outside(play, provider, monkeypatch):
    monkeypatch.setenv("RUNNER_SECRET", "hidden")
    names = set((await play("import os\nprint(*os.environ)", provider)).stdout.split())
    assert {"API_KEY", "PATH"} <= names <= {"API_KEY", "PATH", "HOME", "LANG", "HOSTNAME"}


async def test_the_engines_resolver_is_out_of_reach(play):
    report = await play("import socket\nsocket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.11', 53))")
    assert "PermissionError" in report.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="the engine needs root")
async def test_a_stage_is_joined_to_the_engines_network_wherever_its_threads_are(runtime):
    """A link to a thread's namespace could lead into another run's container. A mount cannot move."""
    async with open_stage_for(runtime, RigRequest("docker", OPEN)) as stage:
        engine = runtime.engine
        bridge = engine.client.networks.get(stage.slot.name).attrs["Options"]["com.docker.network.bridge.name"]
        links = await run_command("nsenter", f"--net={engine.network}", "ip", "-json", "link", "show", "master", bridge)
        assert not os.path.islink(engine.network)
    assert [link["ifname"][:2] for link in json.loads(links)] == ["gw"]


@pytest.mark.parametrize("name", ["none", "docker", "podman", "gvisor"])
async def test_one_run_cannot_reach_another(start, play, name):
    listens = """
        import socket
        probe = socket.socket(type=socket.SOCK_DGRAM)
        probe.connect(("192.0.2.1", 53))
        server = socket.create_server(("", 8000))
        socket.create_connection((probe.getsockname()[0], 8000))
        server.accept()
        print(probe.getsockname()[0])
        print("ready")
        server.accept()
        print("reached")
    """
    other = await start(listens)
    address = other.stdout.split()[0]
    report = await play(f"import socket\nsocket.create_connection(('{address}', 8000), timeout=5)", name)
    assert "ConnectionRefusedError" in report.stderr
    assert "reached" not in (await other.stop()).stdout


@pytest.mark.parametrize("name", ["none", "docker", "gvisor"])
async def test_overlapping_runs_and_outside_processes_never_share_events(start, name, tmp_path):
    def busy(mark):
        return f"""
            import os, socket, time
            for turn in range(1000):
                open("/workspace/{mark}", "w").close()
                socket.getaddrinfo("{mark}.docs.lab.test", 80)
                if turn == 3:
                    print("ready")
                time.sleep(0.05)
        """

    first, second = await start(busy("first"), name), await start(busy("second"), name)
    subprocess.run([sys.executable, "-c", f"open('{tmp_path}/outsider', 'w')"], check=True)
    third = await start(busy("third"), name)
    for running, mark in ((first, "first"), (second, "second"), (third, "third")):
        seen = [event for event in (await running.stop()).events if event.signal in ("syscall", "network")]
        assert {event.signal for event in seen if mark in event.message} == {"syscall", "network"}
        others = {"first", "second", "third", "outsider"} - {mark}
        assert not [event for event in seen if any(other in event.message for other in others)]
