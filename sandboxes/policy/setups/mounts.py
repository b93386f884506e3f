"""What a mount shares in, going by where it comes from. No path here is ever opened."""

import posixpath
import re
from typing import NamedTuple

from sandboxes.policy.setups.risks import ENGINE_SOCKET, HOST_FOLDER
from sandboxes.policy.setups.setup import Flag

_SOCKET = re.compile(
    r"(docker|containerd|podman|crio)[\w.-]*\.sock|docker_engine|^(/var)?/run(/(docker|containerd|podman|user(/[^/]+)?))?$"
)
_SYSTEM = re.compile(
    r"/|[a-z]:/?|/(bin|boot|dev|etc|lib|lib64|proc|sbin|sys|usr|var|var/lib)"
    r"|/(boot|proc|sys|var/lib/docker|var/spool/cron|etc/(cron[\w.]*|ssh|sudoers[\w.]*|systemd|shadow))(/.*)?"
)
_SYSTEM_IF_WRITABLE = re.compile(r"/(bin|etc|lib|lib64|sbin|usr)/.*")
_HOME = re.compile(
    r"(~\w*|\$\{?(env:)?(home|userprofile)\}?|%userprofile%|/root|([a-z]:)?/(home|users)(/[^/]+)?)"
    r"(/\.\.)*(/\.(?!\.)[^/]*(/.*)?)?"
)
_VOLUME = re.compile(r"((?:[a-zA-Z]:[/\\])?(?:\$\{[^}]{0,200}\}|\$env:|[^:])*):([^:]*):?(.*)", re.DOTALL)


class Mount(NamedTuple):
    source: str  # Empty for a tmpfs, or a volume with no name.
    target: str
    is_writable: bool = True
    tmpfs_size: str | None = None  # Set for a tmpfs, though it may be empty.

    @classmethod
    def of(cls, flag: Flag) -> "Mount":
        if flag.name == "--mount":
            options = _options(flag.value)
            target = options.get("target") or options.get("dst") or options.get("destination", "")
            if options.get("type") == "tmpfs":
                return cls("", target, tmpfs_size=options.get("tmpfs-size", ""))
            # A volume whose device is a folder is that folder.
            source = options.get("device") or options.get("source") or options.get("src", "")
            return cls(source, target, options.get("readonly", options.get("ro", "false")) not in ("", "true", "1"))
        if flag.name == "--tmpfs":
            target, _, rest = flag.value.partition(":")
            return cls("", target, tmpfs_size=_options(rest).get("size", ""))
        parts = _VOLUME.fullmatch(flag.value)
        return cls(parts[1], parts[2], "ro" not in parts[3].split(",")) if parts else cls("", flag.value)

    @property
    def severe_risk(self) -> str:
        if self.source and (_SOCKET.search(self._path) or self.target.endswith("docker.sock")):
            return ENGINE_SOCKET
        is_system = _SYSTEM.fullmatch(self._path) or (self.is_writable and _SYSTEM_IF_WRITABLE.fullmatch(self._path))
        return HOST_FOLDER if is_system else ""

    @property
    def is_home(self) -> bool:
        """A home folder, or one of the hidden ones in it, where keys are kept."""
        return bool(_HOME.fullmatch(self._path))

    @property
    def _path(self) -> str:
        path = with_defaults(self.source).replace("\\", "/").lower()
        return posixpath.normpath(re.sub("/+", "/", path)) if path.startswith("/") else path.rstrip("/")


def with_defaults(text: str) -> str:
    """`${NAME:-value}` is read as its value."""
    return re.sub(r"\$\{\w+:?[-=]([^}]{0,200})\}", r"\1", text)


def _options(text: str) -> dict[str, str]:
    pairs = (option.removeprefix("volume-opt=").partition("=") for option in text.split(","))
    return {key.strip().lower(): value for key, _, value in pairs}
