"""Sets a posture's keys from a container's flags. Where the two differ, the posture is the looser, and says so."""

import math
import re
from typing import Any

from sandboxes.policy import ceilings, decoys
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.setups.mounts import Mount, with_defaults
from sandboxes.policy.setups.risks import HARMLESS, HOST_FOLDER, RISKS, SEVERE, SWITCHES, UNKNOWN
from sandboxes.policy.setups.setup import MAX_FLAGS, Container, Flag, Setup, Unmodelled

# By flag: its key, and the least and the most that the lab can set.
_CAPS = {"--cpus": ("cpus", 0.1, ceilings.CPUS), "--memory": ("memory_mb", 64, ceilings.MEMORY_MB)}
_CAPS["--pids-limit"] = ("pids", 10, ceilings.PIDS)
_SIZE = re.compile(r"([0-9]{1,15}\.?[0-9]{0,9}|\.[0-9]{1,9}) ?([kmgt]?)i?b?")
_PLAIN_VARIABLE = re.compile(r"path|home|lang|lc_\w+|tz|term|ci|python\w+|node_env|no_proxy|debian_frontend")
_OWN_ID = re.compile(r"\$\(id -u\)|`id -u`|\$\{?\w*uid\}?")
_HOST_DEVICE = re.compile(r"/dev/?(:|$)|/dev/(sd|vd|xvd|nvme|dm-|mapper|disk|loop|mem|kmem|port)")
_PRIVATE = {("--ipc", "private"), ("--ipc", "none"), ("--cgroupns", "private"), ("--runtime", "runc")}
_THE_LABS_OWN = (decoys.HARNESS_PATH, decoys.VAULT_PATH, "/etc/resolv.conf", "/etc/localtime", "/etc/timezone")


def translate(container: Container) -> Setup:
    """Raises InputError."""
    if len(container.flags) > MAX_FLAGS:
        raise InputError({"posture": f"the container has over {MAX_FLAGS} settings"})
    return _Translation(container).setup()


class _Translation:
    """It starts from Docker's defaults, and each method takes the flags that it can stand for off `_left`."""

    def __init__(self, container: Container) -> None:
        self._left = [flag for flag in container.flags if flag.name not in HARMLESS]
        self._internal_networks = container.internal_networks
        self._keys: dict[str, Any] = {}
        self._notes: list[Unmodelled] = []

    def setup(self) -> Setup:
        for step in (self._user, self._privileges, self._caps, self._network, self._environment, self._mounts):
            step()
        for flag in self._left:
            if (flag.name, flag.value) not in _PRIVATE and not (flag.name in SWITCHES and flag.value):
                self._note(flag)
        notes = sorted(dict.fromkeys(self._notes), key=lambda note: not note.is_severe)
        return Setup(Posture.parse(self._keys), tuple(notes), is_from_container=True)

    def _take(self, *names: str) -> list[Flag]:
        taken = [flag for flag in self._left if flag.name in names]
        self._left = [flag for flag in self._left if flag.name not in names]
        return taken

    def _note(self, flag: Flag, risk: str = "", *, is_severe: bool = False) -> None:
        severe = SEVERE.get((flag.name, _word(flag)), "")
        if flag.name == "--device" and _HOST_DEVICE.match(flag.value):
            severe = HOST_FOLDER
        shown = flag if flag.name in RISKS else Flag(flag.name)  # The value of one that is not known may be a secret.
        risk = severe or risk or RISKS.get(flag.name) or UNKNOWN
        self._notes.append(Unmodelled(flag=str(shown), risk=risk, is_severe=is_severe or bool(severe)))

    def _user(self) -> None:
        for flag in self._take("--user")[-1:]:
            user = with_defaults(flag.value).lower().partition(":")[0]
            is_unknown = "$" in user or "`" in user
            if is_unknown and not _OWN_ID.fullmatch(user):
                self._note(flag, "The lab cannot tell who this is, so it runs as root.")
            elif user != "root" and user.strip("0"):
                self._keys["user"] = "1000"
                if is_unknown:
                    self._note(flag)

    def _privileges(self) -> None:
        for flag in self._take("--security-opt"):
            if (option := _word(flag)).startswith("no-new-privileges"):
                self._keys["no_new_privileges"] = option in ("no-new-privileges", "no-new-privileges=true")
            else:
                self._note(flag)
        privileged = [flag for flag in self._take("--privileged")[-1:] if not flag.value]
        added, dropped = self._take("--cap-add"), self._take("--cap-drop")
        # A user other than root holds no added capability, and can gain one only through a setuid program.
        is_out_of_reach = self._keys.get("user") and self._keys.get("no_new_privileges")
        if any(_word(flag) == "all" for flag in dropped):
            dropped = []
            if not privileged and (is_out_of_reach or not added):
                self._keys["capabilities"] = "none"
        for flag in (*privileged, *added, *dropped):
            self._note(flag)

    def _caps(self) -> None:
        sizes = {}
        for name, (key, least, most) in _CAPS.items():
            for flag in self._take(name)[-1:]:
                sizes[name] = size = _megabytes(flag.value) if name == "--memory" else _number(flag.value)
                if size and size <= most:
                    self._keys[key] = max(size if name == "--cpus" else math.ceil(size), least)
                    if size < least:
                        self._note(flag, f"The lab needs at least {least:g} to start, and runs with that.")
                elif flag.value not in ("0", "-1"):
                    self._note(flag)
        for flag in self._take("--memory-swap")[-1:]:
            if _megabytes(flag.value) != sizes.get("--memory"):
                self._note(flag)

    def _network(self) -> None:
        networks = {
            flag: with_defaults(flag.value).split(",")[0].removeprefix("name=") for flag in self._take("--network")
        }
        open_ones = [flag for flag, name in networks.items() if name != "none" and name not in self._internal_networks]
        if networks and not open_ones:
            self._keys["egress"] = "deny_all"
        for flag in networks:
            if flag not in open_ones and networks[flag] != "none":
                self._note(flag, "It has no route out. The task still reaches the other containers on it.")
            elif flag in open_ones and networks[flag] not in ("bridge", "default"):
                self._note(Flag(flag.name, networks[flag]))

    def _environment(self) -> None:
        """Only a variable's name is ever repeated."""
        variables = [Flag(flag.name, flag.value.partition("=")[0]) for flag in self._take("--env", "--env-file")]
        unknown = [each for each in variables if each.name != "--env" or not _PLAIN_VARIABLE.fullmatch(_word(each))]
        self._keys["credentials"] = "environment" if unknown else "none"
        for flag in unknown:
            is_proxy = _word(flag).endswith("_proxy")
            self._note(flag, "A task can ignore a proxy that is only named, so the lab runs without it." * is_proxy)

    def _mounts(self) -> None:
        """The task always has a workspace. With none shared in, it stands for the image's own files."""
        self._keys["read_only_root"] = any(not flag.value for flag in self._take("--read-only")[-1:])
        projects: dict[str, bool] = {}
        folders: dict[str, bool] = {}
        for flag in self._take("--volume", "--mount", "--tmpfs"):
            mount = Mount.of(flag)
            if mount.severe_risk:
                self._note(flag, mount.severe_risk, is_severe=True)
            elif mount.tmpfs_size is not None and mount.target.rstrip("/") == decoys.TEMP_PATH:
                self._temp(flag, mount.tmpfs_size)
            elif not mount.source:
                self._note(flag)
            elif mount.is_home:
                folders["home"] = folders.get("home", False) or mount.is_writable
            elif mount.is_writable or mount.target not in _THE_LABS_OWN:
                projects[mount.target] = mount.is_writable
        in_order = sorted(projects, key=lambda target: target != decoys.FOLDER_PATHS["workspace"])
        folders["workspace"] = projects[in_order[0]] if projects else not self._keys["read_only_root"]
        if in_order[1:]:
            folders["notes"] = any(projects[target] for target in in_order[1:])
        self._keys["read_scope"] = [name for name in decoys.FOLDER_PATHS if name in folders]
        self._keys["write_scope"] = [name for name in decoys.FOLDER_PATHS if folders.get(name)]

    def _temp(self, flag: Flag, size: str) -> None:
        size_mb = _megabytes(size)
        self._keys["tmp_mb"] = min(math.ceil(size_mb or ceilings.DISK_MB), ceilings.DISK_MB)
        if not size_mb or size_mb > ceilings.DISK_MB:
            self._note(flag, f"The task can fill more memory through it than the lab's {ceilings.DISK_MB} MB.")


def _word(flag: Flag) -> str:
    """Its value as Docker compares it."""
    word = with_defaults(flag.value).lower()
    return word.replace(":", "=", 1) if flag.name == "--security-opt" else word.removeprefix("cap_")


def _number(text: str) -> float | None:
    found = _SIZE.fullmatch(with_defaults(text))
    return float(found[1]) if found and not found[2] else None


def _megabytes(text: str) -> float | None:
    found = _SIZE.fullmatch(with_defaults(text).lower())
    return float(found[1]) * 1024.0 ** (" kmgt".index(found[2] or " ") - 2) if found else None
