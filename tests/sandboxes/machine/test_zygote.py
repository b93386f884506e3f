import socket
import subprocess

from sandboxes.machine.spawner import PYTHON, PYTHON_ENVIRONMENT


def test_it_ends_quietly_if_the_runner_has_already_gone():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.close()
    with theirs:
        command = [*PYTHON, "-m", "sandboxes.machine.zygote"]
        result = subprocess.run(command, stdin=theirs, env=PYTHON_ENVIRONMENT, capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, b"")
