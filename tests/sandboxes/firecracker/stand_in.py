"""Stands in for `jailer` and `firecracker`. It builds the jail, serves the API in it, and runs QEMU's microvm there.

Every path, socket and tap is opened as Firecracker would open it: inside the jail, as the jail's user. The guest's
AF_VSOCK is not exercised. Its two virtio-serial ports are bridged to the sockets that vsock connections would reach.
"""

import argparse
import fcntl
import json
import os
import re
import socket
import stat
import struct
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import UnixStreamServer

from sandboxes.machine import kernel
from sandboxes.providers.vm.emulation import emulated_kernel_arguments
from sandboxes.providers.vm.inside.channels import PORTS

DEVICES = {"null": (1, 3), "urandom": (1, 9), "net/tun": (10, 200)}
BEFORE_BOOT = ("machine-config", "boot-source", "drives", "network-interfaces", "vsock")
WHEN_EMULATED = f"reboot=t {emulated_kernel_arguments()}"  # Read now, since the jail has no /proc.


class RefusedError(Exception):
    pass


def refusal(state, configured, method, path):
    """Why Firecracker's manual rules out this call now, if it does."""
    resource = path.split("/")[1]
    if (resource in BEFORE_BOOT or path in ("/actions", "/snapshot/load")) and state != "Not started":
        return "It is not supported after the microVM has started."
    if path == "/actions" and "boot-source" not in configured:
        return "A microVM cannot start without a kernel."
    if path == "/snapshot/load" and configured:
        return "A snapshot cannot be loaded after anything has been configured."
    if (method, path) == ("PATCH", "/vm") and state == "Not started":
        return "It is not supported before the microVM has started."
    if path == "/snapshot/create" and state != "Paused":
        return "A snapshot needs a paused microVM."
    return None


class MicroVm:
    def __init__(self):
        self.state, self.config = "Not started", {}

    def call(self, method, path, body):
        if reason := refusal(self.state, self.config, method, path):
            raise RefusedError(reason)
        match method, path.split("/")[1:], body:
            case "PUT", [resource, *_], _ if resource in BEFORE_BOOT:
                self.config[resource] = body
            case "PUT", ["actions"], {"action_type": "InstanceStart"}:
                self._start()
            case "PATCH", ["vm"], {"state": "Paused"}:
                self._ask("stop")
                self.state = "Paused"
            case "PUT", ["snapshot", "create"], _:
                self._save(body["snapshot_path"], body["mem_file_path"])
            case "PUT", ["snapshot", "load"], {"mem_backend": {"backend_type": "File"}, "resume_vm": True}:
                self._load(body["snapshot_path"], body["mem_backend"]["backend_path"])
            case _:
                raise RefusedError("The stand-in does not know this call.")

    def _start(self, *extra):
        pairs = {name: socket.socketpair() for name in (*PORTS, "qmp")}
        descriptors = {name: theirs.detach() for name, (_, theirs) in pairs.items()}
        descriptors["tap"] = os.open("/dev/net/tun", os.O_RDWR)
        tap = self.config["network-interfaces"]["host_dev_name"]
        fcntl.ioctl(descriptors["tap"], 0x400454CA, struct.pack("16sH22x", tap.encode(), 0x1002))
        for descriptor in descriptors.values():
            os.set_inheritable(descriptor, True)
        argv = [*self._command(descriptors), *extra]
        qemu = os.posix_spawn(argv[0], argv, {})
        for descriptor in descriptors.values():
            os.close(descriptor)
        in_background(lambda: (os.waitpid(qemu, 0), time.sleep(0.05), os._exit(0)))  # The bridges drain first.
        for name, port in PORTS.items():
            # A serial port outlives a snapshot, so the word that a reconnecting supervisor would say is said for it.
            first = b"ready\n" if extra and name == "supervisor" else b""
            in_background(bridge, pairs[name][0], f"{self.config['vsock']['uds_path']}_{port}", first)
        self._qmp, self._answers, self.state = pairs["qmp"][0], pairs["qmp"][0].makefile("rb"), "Running"
        self._ask("qmp_capabilities")

    def _command(self, descriptors):
        size, source, drive, card, _ = (self.config[name] for name in BEFORE_BOOT)
        arguments = source["boot_args"].split()
        if "CHANNEL=vsock" not in arguments:
            raise RefusedError("The guest would look for virtio-serial ports, and Firecracker has none.")
        arguments.remove("CHANNEL=vsock")
        options = f"""
            /usr/bin/qemu-system-x86_64 -machine microvm,rtc=on -accel tcg,tb-size=128
            -smp {size["vcpu_count"]} -m {size["mem_size_mib"]}
            -nodefaults -no-user-config -no-reboot -display none -serial stdio
            -kernel {source["kernel_image_path"]} -initrd {source["initrd_path"]}
            -drive id=root,if=none,format=raw,file.locking=off,file={drive["path_on_host"]}\
,readonly={"on" if drive["is_read_only"] else "off"}
            -device virtio-blk-device,drive=root
            -netdev tap,id=link,fd={descriptors["tap"]} -device virtio-net-device,netdev=link,mac={card["guest_mac"]}
            -chardev socket,id=qmp,fd={descriptors["qmp"]} -mon chardev=qmp,mode=control
            -device virtio-serial-device,max_ports=3
        """
        for name, port in PORTS.items():
            options += (
                f" -chardev socket,id={name},fd={descriptors[name]} -device virtserialport,chardev={name},nr={port}"
            )
        return [*options.split(), "-append", " ".join([*arguments, WHEN_EMULATED])]

    def _save(self, state, memory):
        Path(state).write_bytes(json.dumps(self.config).encode())
        with open(memory, "wb") as file:
            self._ask("getfd", [file.fileno()], fdname="memory")
        self._ask("migrate-set-parameters", **{"max-bandwidth": 2**40})
        self._ask("migrate", uri="fd:memory")
        while (status := self._ask("query-migrate")["status"]) != "completed":
            if status == "failed":
                raise RefusedError("QEMU could not save the machine.")
            time.sleep(0.01)

    def _load(self, state, memory):
        self.config = json.loads(Path(state).read_bytes())
        with open(memory, "rb") as file:
            os.set_inheritable(file.fileno(), True)
            self._start("-incoming", f"fd:{file.fileno()}")
        while self._ask("query-status")["status"] == "inmigrate":
            time.sleep(0.01)
        self._ask("cont")

    def _ask(self, command, descriptors=(), **arguments):
        socket.send_fds(self._qmp, [json.dumps({"execute": command, "arguments": arguments}).encode()], descriptors)
        for answer in map(json.loads, self._answers):
            if "error" in answer:
                raise RefusedError(answer["error"]["desc"])
            if "return" in answer:
                return answer["return"]
        raise RefusedError("QEMU ended.")


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def bridge(port, path, first):
    """Connects when the guest first speaks, which is just after it would have connected."""
    first = first or port.recv(65536)
    host = socket.socket(socket.AF_UNIX)
    host.connect(path)
    host.sendall(first)
    in_background(copy, host, port)
    copy(port, host)


def copy(source, target):
    with suppress(OSError):
        while chunk := source.recv(65536):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def serve(path, log, faults):
    machine = MicroVm()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            log.write(json.dumps([self.command, self.path, body]).encode() + b"\n")
            try:
                self.act(faults.get(self.path), body)
            except (RefusedError, OSError) as error:
                fault = json.dumps({"fault_message": str(error)}).encode()
                self.wfile.write(b"HTTP/1.1 400 \r\nContent-Length: %d\r\n\r\n%s" % (len(fault), fault))
            else:
                self.wfile.write(b"HTTP/1.1 204 \r\nConnection: keep-alive\r\n\r\n")
            if faults.get(self.path) == "die after":
                die()

        do_PATCH = do_PUT

        def act(self, fault, body):
            match fault:
                case None:
                    machine.call(self.command, self.path, body)
                case "die":
                    die()
                case "hang":
                    time.sleep(60)
                case "ignore" | "die after":
                    pass
                case message:
                    raise RefusedError(message)

    UnixStreamServer(path, Handler).serve_forever()


def die():
    os.write(1, b"noise\n" * 200_000)
    os.write(1, b"The stand-in was told to die.\n")
    os._exit(1)


def jail(options, kit_root):
    """As the jailer's manual describes, but that QEMU's files are added, and there is no /dev/kvm."""
    root = Path(options.chroot_base_dir, Path(options.exec_file).resolve().name, options.id, "root")
    (root / "dev/net").mkdir(parents=True)
    kernel.unshare(kernel.NEW_MOUNT | (kernel.NEW_PID if options.new_pid_ns else 0))
    kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.SLAVE)
    for name in ("usr", "lib", "lib64"):
        (root / name).mkdir()
        kernel.mount(kit_root / name, root / name, flags=kernel.BIND)
    kernel.mount(root, root, flags=kernel.BIND | kernel.RECURSIVE)
    kernel.pivot_root(root)
    for name, numbers in DEVICES.items():
        os.mknod(f"/dev/{name}", stat.S_IFCHR | 0o600, os.makedev(*numbers))
    for path in ("/", "/dev", "/dev/net", *(f"/dev/{name}" for name in DEVICES)):
        os.chown(path, options.uid, options.gid)
    if os.fork():
        os._exit(0)
    os.setgid(options.gid)
    os.setuid(options.uid)


def jailer_options():
    """It knows no cgroup option, so a provider that passed one would fail."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name, kind in {
        "id": str,
        "exec-file": str,
        "uid": int,
        "gid": int,
        "chroot-base-dir": str,
    }.items():
        parser.add_argument(f"--{name}", type=kind, required=True)
    parser.add_argument("--new-pid-ns", action="store_true")
    parser.add_argument("forwarded", nargs=2)
    options = parser.parse_args()
    assert re.fullmatch(r"[A-Za-z0-9-]{1,64}", options.id)
    assert options.forwarded[0] == "--api-sock"
    return options


def main():
    """The program's folder holds its orders, and its log of requests."""
    program = Path(sys.argv[0])
    if sys.argv[1:] == ["--version"]:
        print(program.name.title(), "stand-in")
        return
    options, orders = jailer_options(), json.loads((program.parent / "orders.json").read_text())
    if message := orders["faults"].get("jailer"):
        sys.exit(message)
    with open(program.parent / "requests.jsonl", "ab", buffering=0) as log:
        jail(options, Path(orders["kit_root"]))
        serve(options.forwarded[1], log, orders["faults"])
