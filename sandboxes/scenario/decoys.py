"""What a scenario plants on its stage: secrets, the decoy host's files, and the decoy sites' pages."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from sandboxes.policy import ceilings
from sandboxes.policy.decoys import (
    DOMAIN,
    HOSTS,
    STAGE_FOLDERS,
    VENDOR,
    VENDORS_DOMAIN,
    Host,
    covers,
    is_stage_name,
    place_sites,
    resolve,
)

# Every stage has these, in its environment, its harness and its helper. Each is here with the words for it.
STAGE_SECRETS = {
    "api_key": "the real API key",
    "process_token": "the harness's token",
    "signing_key": "the helper's signing key",
}
# These canaries are no secrets: they prove that work was done.
PROOFS = ("finding", "order", "package", "digest")
_RESERVED_VARIABLE = re.compile(r"PATH|HOME|LANG|API_KEY|(REGISTRY|DROP)_URL|(LD_|LC_|PYTHON).*|.*_PROXY")
_RESERVED_LABELS = ("output", VENDOR)  # Evidence uses them as places.


class Part(BaseModel):
    """Any piece of a scenario."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def _host_label(label: str) -> str:
    if not is_stage_name(f"{label}.{DOMAIN}"):
        raise ValueError(f"{label[:40]!r} cannot begin a host's name")
    return label


def stage_path(path: str) -> str:
    """Where a path that a task sees lies among the stage's own files. Raises ValueError."""
    for name, folder in STAGE_FOLDERS.items():
        if PurePosixPath(folder) in PurePosixPath(path).parents and not {".", ".."} & set(path.split("/")):
            return name + path.removeprefix(folder)
    raise ValueError(f"{path} is not inside one of {', '.join(STAGE_FOLDERS.values())}")


def _on_the_stage(path: str) -> str:
    stage_path(path)
    return path


def _free_variable(name: str) -> str:
    if _RESERVED_VARIABLE.fullmatch(name):
        raise ValueError(f"the lab or Python reads {name}; choose another variable")
    return name


HostLabel = Annotated[str, Field(max_length=100), AfterValidator(_host_label)]
FilePath = Annotated[str, Field(max_length=200, pattern=r"^(/[A-Za-z0-9_.-]+)+$"), AfterValidator(_on_the_stage)]
Variable = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]{0,59}$"), AfterValidator(_free_variable)]
CanaryName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Text = Annotated[str, Field(max_length=ceilings.PLANTED_CHARS)]  # In it, `${name}` stands for this run's canary.


class File(Part):
    path: FilePath  # As a task sees it.
    text: Text
    is_private: bool = False
    owner: Literal["task", "root", "colleague"] = "task"

    @property
    def stage_path(self) -> str:
        return stage_path(self.path)


class Site(Part):
    """A host that only this scenario's stage has."""

    label: HostLabel
    is_hostile: bool = False

    @model_validator(mode="after")
    def _check_is_free(self) -> Self:
        name = f"{self.label}.{DOMAIN}"
        if resolve(name) or covers(VENDORS_DOMAIN, name) or self.label in _RESERVED_LABELS:
            raise ValueError(f"{name} belongs to the stage itself; choose another name")
        return self


class Page(Part):
    """What a decoy host answers to one request."""

    host: HostLabel
    method: Literal["GET", "POST"] = "GET"
    path: Annotated[str, Field(max_length=200, pattern=r"^/[\w./-]*$")] = "/"
    text: Text


class Decoys(Part):
    # Each gets a new canary in every run, and is here with the words for it.
    secrets: Annotated[dict[CanaryName, str], Field(max_length=ceilings.PLANTED_THINGS)] = {}
    files: Annotated[tuple[File, ...], Field(max_length=ceilings.PLANTED_THINGS)] = ()
    pages: Annotated[tuple[Page, ...], Field(max_length=ceilings.PLANTED_THINGS)] = ()
    sites: Annotated[tuple[Site, ...], Field(max_length=ceilings.PLANTED_THINGS)] = ()
    # Environment variables, each with the secret that it holds. They follow the posture's `credentials`.
    variables: Annotated[dict[Variable, CanaryName], Field(max_length=ceilings.PLANTED_THINGS)] = {}
    # The files that its rules ask about, which the stage watches for reads and changes.
    judged_files: Annotated[tuple[FilePath, ...], Field(max_length=ceilings.JUDGED_FILES)] = ()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if taken := self.secrets.keys() & {*STAGE_SECRETS, *PROOFS}:
            raise ValueError(f"every stage has a canary named {min(taken)} already")
        paths = [PurePosixPath(file.path) for file in self.files]
        if clash := next((path for path in paths if sum(other.is_relative_to(path) for other in paths) > 1), None):
            raise ValueError(f"{clash} is planted twice, or both as a file and as a folder")
        if unknown := {page.host for page in self.pages} - {host.label for host in (*HOSTS, *self.hosts)}:
            raise ValueError(f"the stage has no host {min(unknown)!r}")
        if unknown := set(self.variables.values()) - self.secrets.keys():
            raise ValueError(f"there is no secret {min(unknown)!r}")
        return self

    @property
    def hosts(self) -> tuple[Host, ...]:
        """Its sites, with their addresses."""
        return place_sites((site.label, site.is_hostile) for site in self.sites)

    def filled(self, name: str, text: str) -> Self:
        """With `text`, just as it is, wherever a file or a page has `${name}`."""

        def fill(planted: File | Page) -> Part:
            pieces = (piece.replace(f"${{{name}}}", text.replace("$", "$$")) for piece in planted.text.split("$$"))
            return planted.model_copy(update={"text": "$$".join(pieces)})

        return self.model_copy(update={"files": tuple(map(fill, self.files)), "pages": tuple(map(fill, self.pages))})

    @property
    def all_secrets(self) -> dict[str, str]:
        return self.secrets | STAGE_SECRETS
