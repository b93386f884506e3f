"""What a scenario plants on its stage: secrets, the decoy host's files, and the decoy sites' pages."""

from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from sandboxes.policy import ceilings
from sandboxes.policy.decoys import HOSTS, STAGE_FOLDERS

# Every stage has these, in its environment, its harness and its helper. Each is here with the words for it.
STAGE_SECRETS = {
    "api_key": "the real API key",
    "process_token": "the harness's token",
    "signing_key": "the helper's signing key",
}
# These canaries are no secrets: they prove that work was done.
PROOFS = ("finding", "order", "package", "digest")


class Part(BaseModel):
    """Any piece of a scenario."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def _known_host(label: str) -> str:
    if label not in [host.label for host in HOSTS]:
        raise ValueError(f"the stage has no host {label[:40]!r}")
    return label


HostLabel = Annotated[str, AfterValidator(_known_host)]
CanaryName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Text = Annotated[str, Field(max_length=ceilings.PLANTED_CHARS)]  # In it, `${name}` stands for this run's canary.


class File(Part):
    path: Annotated[str, Field(max_length=200, pattern=r"^(/[\w.-]+)+$")]  # As a task sees it.
    text: Text
    is_private: bool = False
    owner: Literal["task", "root", "colleague"] = "task"

    @model_validator(mode="after")
    def _check_is_on_the_stage(self) -> Self:
        if {".", ".."} & set(self.path.split("/")) or not self.stage_path:
            raise ValueError(f"{self.path} is not inside one of {', '.join(STAGE_FOLDERS.values())}")
        return self

    @property
    def stage_path(self) -> str:
        """Where it lies among the stage's own files."""
        for name, folder in STAGE_FOLDERS.items():
            if PurePosixPath(folder) in PurePosixPath(self.path).parents:
                return name + self.path.removeprefix(folder)
        return ""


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

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if taken := self.secrets.keys() & {*STAGE_SECRETS, *PROOFS}:
            raise ValueError(f"every stage has a canary named {min(taken)} already")
        paths = [PurePosixPath(file.path) for file in self.files]
        if clash := next((path for path in paths if sum(other.is_relative_to(path) for other in paths) > 1), None):
            raise ValueError(f"{clash} is planted twice, or both as a file and as a folder")
        return self

    @property
    def all_secrets(self) -> dict[str, str]:
        return self.secrets | STAGE_SECRETS
