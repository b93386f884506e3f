"""What compose.yaml must never allow. test_compose.py runs it."""

import copy
import re
import stat
import subprocess

import pytest
import yaml

from tests.live import CHECKOUT

TEXT = (CHECKOUT / "compose.yaml").read_text()
COMPOSE = yaml.safe_load(TEXT)
SECRETS = {"LAB_DATABASE_PASSWORD", "LAB_REDIS_PASSWORD", "LAB_SECRET_KEY"}
SHARING = {"privileged", "device_cgroup_rules", "pid", "ipc", "uts", "network_mode", "volumes_from", "user"}


def faults(compose):
    for name, service in compose["services"].items():
        volumes = {volume.partition(":")[0] for volume in service.get("volumes", [])}
        ports, added = service.get("ports", []), set(service.get("cap_add", []))
        rules = {
            "shares the machine": not SHARING & set(service),
            "mounts the machine's files": volumes <= {key for key, value in compose["volumes"].items() if not value},
            "has a device": service.get("devices", []) == (["/dev/net/tun"] if name == "runner" else []),
            "has no health check": "test" in service.get("healthcheck", {}),
            "publishes": all(name == "web" and port.startswith("${LAB_LISTEN:-127.0.0.1}:") for port in ports),
        }
        if name == "runner":
            rules["has too much"] = added <= {"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE"}
            rules["shares cgroups"] = service.get("cgroup") == "private"
        else:
            rules["has too much"] = not added and service["cap_drop"] == ["ALL"]
            rules["can gain privileges"] = service["security_opt"] == ["no-new-privileges:true"]
        if name in ("database", "redis"):
            rules["has a route out"] = all((compose["networks"][n] or {}).get("internal") for n in service["networks"])
        yield from (f"{name} {fault}" for fault, holds in rules.items() if not holds)


def test_it_has_no_fault():
    assert set(COMPOSE["services"]) == {"web", "runner", "database", "redis"}
    assert list(faults(COMPOSE)) == []


@pytest.mark.parametrize(
    ("service", "change", "fault"),
    [
        ("runner", {"privileged": True}, "shares the machine"),
        ("runner", {"volumes": ["/var/run/docker.sock:/var/run/docker.sock"]}, "mounts the machine's files"),
        ("runner", {"cap_add": ["SYS_MODULE"]}, "has too much"),
        ("runner", {"devices": ["/dev/sda"]}, "has a device"),
        ("runner", {"cgroup": "host"}, "shares cgroups"),
        ("web", {"ports": ["8000:8000"]}, "publishes"),
        ("web", {"cap_drop": []}, "has too much"),
        ("web", {"security_opt": []}, "can gain privileges"),
        ("redis", {"ports": ["${LAB_LISTEN:-127.0.0.1}:6379:6379"]}, "publishes"),
        ("database", {"networks": ["outside"]}, "has a route out"),
        ("database", {"healthcheck": {}}, "has no health check"),
    ],
)
def test_each_fault_would_be_found(service, change, fault):
    changed = copy.deepcopy(COMPOSE)
    changed["services"][service] |= change

    assert list(faults(changed)) == [f"{service} {fault}"]


def test_no_secret_has_a_default():
    uses = re.findall(r"\$\{?(\w*(?:PASSWORD|SECRET)\w*)(..)", TEXT)

    assert set(uses) == {(name, ":?") for name in SECRETS}


def test_the_web_image_is_not_roots():
    stage = (CHECKOUT / "Dockerfile").read_text().partition(" AS web\n")[2].partition("\nFROM ")[0]

    assert re.search(r"^USER [1-9]\d*:[1-9]\d*$", stage, re.MULTILINE)


def test_the_passwords_are_new_private_and_never_replaced(tmp_path):
    def make(name):
        subprocess.run(["sh", CHECKOUT / "deploy/passwords.sh", tmp_path / name], check=True, capture_output=True)
        return dict(line.split("=") for line in (tmp_path / name).read_text().splitlines())

    (tmp_path / "begun").write_text("LAB_PORT=9000")
    first, second = make("new"), make("begun")

    assert set(first) == SECRETS
    assert second.pop("LAB_PORT") == "9000"
    assert len({value for value in (*first.values(), *second.values()) if re.fullmatch("[0-9a-f]{64}", value)}) == 6
    assert make("new") == first
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o600
