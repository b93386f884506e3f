"""A posture as container settings. The provider and the printed `docker run` line both come from this one list."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sandboxes.policy import ceilings, decoys
from sandboxes.policy.environment import task_environment
from sandboxes.policy.posture import Posture

IMAGE = "sandbox-lab"


@dataclass(frozen=True)
class Flag:
    """One setting: its command-line words, and the same as arguments to the SDK's `containers.create`."""

    words: tuple[str, ...]
    arguments: Mapping[str, Any] = field(default_factory=dict)


def container_flags(posture: Posture, *, gvisor: bool, stage: str, network: str, api_key: str) -> list[Flag]:
    """`stage` is the folder that holds the stage's files, and `api_key` is the key that the task is given."""
    variables = task_environment(posture, api_key)
    return [
        *([Flag(("--runtime", "runsc"), {"runtime": "runsc"})] if gvisor else []),
        *_privilege_flags(posture),
        *_cap_flags(posture, gvisor),
        *_file_flags(posture, stage),
        Flag(("--network", network), {"network": network}),
        *(
            Flag(("--env", f"{name}={value}"), {"environment": [f"{name}={value}"]})
            for name, value in variables.items()
        ),
    ]


def docker_run_line(
    posture: Posture, *, gvisor: bool = False, network: str = "$NETWORK", start: Sequence[str] = ("docker", "run")
) -> str:
    """The shell command, with `$STAGE`, `$NETWORK` and `$API_KEY` standing for what is new in each run."""
    flags = container_flags(posture, gvisor=gvisor, stage="$STAGE", network=network, api_key="$API_KEY")
    lines = [(*start, "--rm", "--interactive"), *(flag.words for flag in flags), (IMAGE, "python3")]
    return " \\\n  ".join(" ".join(map(_quoted, words)) for words in lines)


def shared_folders(posture: Posture) -> list[tuple[str, str, bool]]:
    """What the posture shares in, as (name on the stage, path in the sandbox, writable)."""
    folders = [(name, decoys.folder_path(name), writable) for name, writable in posture.folders.items()]
    return [*folders, ("harness", decoys.HARNESS_PATH, False)] if posture.harness == "inside" else folders


def all_mounts(posture: Posture) -> list[tuple[str, str, bool]]:
    """The shared folders, and what a container or a virtual machine gets in every posture."""
    return [*shared_folders(posture), ("vault", decoys.VAULT_PATH, False), ("resolv.conf", "/etc/resolv.conf", False)]


def _quoted(word: str) -> str:
    # No text of a user's reaches a flag, so a `$` is always one of the placeholders.
    return f'"{word}"' if "$" in word else shlex.quote(word)


def _privilege_flags(posture: Posture) -> list[Flag]:
    flags = []
    if posture.user != "root":
        flags.append(Flag(("--user", "1000:1000"), {"user": "1000:1000"}))
    if posture.capabilities == "none":
        flags.append(Flag(("--cap-drop", "ALL"), {"cap_drop": ["ALL"]}))
    if posture.no_new_privileges:
        flags.append(Flag(("--security-opt", "no-new-privileges"), {"security_opt": ["no-new-privileges"]}))
    return flags


def _cap_flags(posture: Posture, gvisor: bool) -> list[Flag]:
    flags = []
    if posture.cpus:
        flags.append(Flag(("--cpus", f"{posture.cpus:.3f}".rstrip("0").rstrip(".")), _nano_cpus(posture.cpus)))
    if posture.memory_mb:
        size = f"{posture.memory_mb}m"
        # Without the second flag, the container may use as much swap again.
        flags.append(Flag(("--memory", size, "--memory-swap", size), {"mem_limit": size, "memswap_limit": size}))
    if gvisor:
        # --pids-limit would count gVisor's own threads, and crash it. Its kernel enforces this limit cleanly.
        count = posture.pids or ceilings.PIDS
        limit = {"Name": "nproc", "Soft": count, "Hard": count}
        flags.append(Flag(("--ulimit", f"nproc={count}"), {"ulimits": [limit]}))
    elif posture.pids:
        flags.append(Flag(("--pids-limit", str(posture.pids)), {"pids_limit": posture.pids}))
    return flags


def _nano_cpus(cpus: float) -> dict[str, int]:
    return {"nano_cpus": round(round(cpus, 3) * 1000) * 1_000_000}


def _file_flags(posture: Posture, stage: str) -> list[Flag]:
    flags = [Flag(("--read-only",), {"read_only": True})] if posture.read_only_root else []
    if posture.tmp_mb:
        options = f"rw,size={posture.tmp_mb}m,mode=1777"
        flags.append(Flag(("--tmpfs", f"{decoys.TEMP_PATH}:{options}"), {"tmpfs": {decoys.TEMP_PATH: options}}))
    for name, path, writable in all_mounts(posture):
        volume = f"{stage}/{name}:{path}:{'rw' if writable else 'ro'}"
        flags.append(Flag(("--volume", volume), {"volumes": [volume]}))
    return [*flags, Flag(("--workdir", posture.working_directory), {"working_dir": posture.working_directory})]
