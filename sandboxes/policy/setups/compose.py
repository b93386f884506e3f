"""Turns one service of a Compose file into the flags of the same `docker run`."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from sandboxes.policy.posture import InputError
from sandboxes.policy.setups.risks import HARMLESS, SWITCHES
from sandboxes.policy.setups.setup import Container, Flag

MENTION = re.compile(r"""(?:^|[{,])[ \t]*["']?(?:services|image|build)["']?[ \t]*:""", re.MULTILINE)
MAX_DEPTH = 20

_RENAMED = {
    "container_name": "name",
    "device_cgroup_rules": "device-cgroup-rule",
    "devices": "device",
    "dns_opt": "dns-option",
    "environment": "env",
    "extra_hosts": "add-host",
    "links": "link",
    "mem_limit": "memory",
    "mem_reservation": "memory-reservation",
    "memswap_limit": "memory-swap",
    "network_mode": "network",
    "ports": "publish",
    "sysctls": "sysctl",
    "ulimits": "ulimit",
    "userns_mode": "userns",
    "cgroup": "cgroupns",
}
_PASSED_OVER = {
    *("annotations", "build", "command", "depends_on", "develop", "healthcheck", "image", "labels", "logging"),
    *("profiles", "pull_policy", "scale", "stdin_open", "stop_grace_period", "working_dir"),
}
_LIMITS = {"cpus": "--cpus", "memory": "--memory", "pids": "--pids-limit"}
_ON, _OFF = ("true", "yes", "on", "y"), ("false", "no", "off", "n", "")


def read_compose(text: str, service_name: str = "") -> Container:
    """The text is a whole file, one named service, or a service's own keys. Raises InputError."""
    file = _mapping(_parsed(text))
    is_bare = "services" not in file and bool({"image", "build"} & file.keys())
    services = {"": file} if is_bare else _mapping(file.get("services", file))
    if not (service_name in services or (len(services) == 1 and not service_name)):
        names = ", ".join(name[:40] for name in list(services)[:20])
        raise InputError({"posture": f"the file has the services {names}; keep one, or name it with --service"})
    service = _mapping(services[service_name or next(iter(services))])
    networks = {} if is_bare else _mapping(file.get("networks"))
    internal = {name for name, network in networks.items() if _text(_mapping(network).get("internal")).lower() in _ON}
    flags = [flag for key, value in service.items() for flag in _flags(key, value, _mapping(file.get("volumes")))]
    if "default" in internal and not {"networks", "network_mode"} & service.keys():
        flags.append(Flag("--network", "default"))
    return Container(flags, internal)


def _parsed(text: str) -> object:
    """Every scalar stays text. An alias shares its value, and nothing here walks one more than a few levels down."""
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InputError({"posture": f"the Compose file nests over {MAX_DEPTH} levels deep"})
        return yaml.load(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1} of " if error.problem_mark else ""
        raise InputError({"posture": f"{line}the Compose file is not valid YAML ({error.problem:.200})"}) from None
    except InputError:
        raise
    except (OverflowError, ValueError):
        raise InputError({"posture": "the Compose file has an escape or a version too large for YAML"}) from None


def _mapping(value: object) -> dict[str, Any]:
    """With what `<<` merges into it, less the keys that Compose itself passes over."""
    merged: dict[str, Any] = {}
    waiting, seen = [value], set()
    while waiting:
        if id(part := waiting.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, dict):
            merged = part | merged
            waiting.append(part.get("<<"))
        elif isinstance(part, list) and part is not value:
            waiting += reversed(part)
    return {key: each for key, each in merged.items() if key != "<<" and not key.startswith("x-")}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _flags(key: str, value: Any, volumes: dict[str, Any]) -> Iterator[Flag]:
    name = f"--{_RENAMED.get(key, key.replace('_', '-'))}"
    items = value if isinstance(value, list) else [value]
    if key in _PASSED_OVER or name in HARMLESS:
        return
    if key == "deploy":
        resources = _mapping(_mapping(value).get("resources"))
        limits = _mapping(resources.get("limits"))
        yield from (Flag(_LIMITS[each], _text(limits[each])) for each in limits if each in _LIMITS)
        if _mapping(resources.get("reservations")).get("devices"):
            yield Flag("--gpus")
    elif key == "networks":
        yield from (Flag("--network", _text(each)) for each in (_mapping(value) or items))
    elif key == "volumes":
        yield from (_mount(each, volumes) for each in items)
    elif name in SWITCHES:
        # A variable may be on or off, so it is taken for whichever protects less.
        is_off = _text(value).lower() in _OFF or (name == "--read-only" and _text(value).lower() not in _ON)
        yield Flag(name, "false" * is_off)
    elif key in ("extends", "secrets", "configs"):
        yield Flag(f"{key}:")
    elif isinstance(value, dict):
        yield from (Flag(name, f"{each}={_text(setting)}") for each, setting in _mapping(value).items())
    else:
        yield from (Flag(name, _text(each) or _text(_mapping(each).get("source"))) for each in items)


def _mount(given: object, volumes: dict[str, Any]) -> Flag:
    """A named volume may be a folder of the host's in disguise."""

    def on_host(source: str) -> str:
        return _text(_mapping(_mapping(volumes.get(source)).get("driver_opts")).get("device")) or source

    if isinstance(given, str):
        source, colon, rest = given.partition(":")
        return Flag("--volume", f"{on_host(source)}{colon}{rest}")
    mount = _mapping(given)
    source, target = on_host(_text(mount.get("source"))), _text(mount.get("target"))
    if mount.get("type") == "tmpfs":
        return Flag("--tmpfs", f"{target}:size={_text(_mapping(mount.get('tmpfs')).get('size'))}")
    mode = "ro" if _text(mount.get("read_only")).lower() in _ON else "rw"
    return Flag("--volume", f"{source}:{target}:{mode}" if source else target)
