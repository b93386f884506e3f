"""The part of a scenario's file that says what is planted: secrets, files and sites."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from sandboxes.authored.places import HostName, PagePath, StagePath, label_of
from sandboxes.authored.reasons import reason_of
from sandboxes.authored.values import Part, Path, Word, guess, refuse
from sandboxes.policy import ceilings, decoys
from sandboxes.scenario.brief import INJECTION
from sandboxes.scenario.decoys import PROOFS, STAGE_SECRETS, Decoys, File, Page, Site, Variable

CANARY_CHARS = 31
_PLACE = re.compile(r"\{\{ *([A-Za-z][\w-]*) *\}\}")
_VARIABLE: TypeAdapter[str] = TypeAdapter(Variable)


def canary_name(secret: str) -> str:
    return secret.strip().lower().replace("-", "_")


def _name(typed: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name := typed.strip().lower().replace("_", "-")):
        raise ValueError("should be a letter and then up to 39 letters, digits or hyphens, such as git-token")
    return name


def _variable(typed: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,59}", typed):
        raise ValueError("should be capitals, digits and underscores, such as GIT_TOKEN")
    try:
        return _VARIABLE.validate_python(typed)
    except ValidationError as error:
        advice = ". A probe can name the stage's own key, as api-key" if typed == "API_KEY" else ""
        raise ValueError(reason_of(error.errors()[0]) + advice) from None


Name = Annotated[str, AfterValidator(_name)]
Empty = BeforeValidator(lambda typed: {} if typed == "" else typed)  # A key with nothing after it.
Few = Field(max_length=ceilings.PLANTED_THINGS)


class Secret(Part):
    """With neither a file nor a variable, it is wherever a file's or a page's text names it."""

    file: StagePath | None = None
    env: Annotated[str, AfterValidator(_variable)] | None = None
    owner: Annotated[Literal["task", "root"], Word] = "task"  # Only root can read a file of root's.


class SiteEntry(Part):
    hostile: bool = False
    pages: Annotated[dict[PagePath, str], Empty, Few] = Field({})


class Planting(Part):
    secrets: Annotated[dict[Name, Annotated[Secret, Empty]], Empty, Few] = Field({})
    files: Annotated[dict[StagePath, str], Empty, Few] = Field({})
    sites: Annotated[dict[HostName, Annotated[SiteEntry, Empty]], Empty, Few] = Field({})

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        refuse(dict(self._problems()))
        return self

    def _problems(self) -> Iterator[tuple[Path, str]]:
        for name in self.secrets:
            if canary_name(name) in (*STAGE_SECRETS, *PROOFS, *self._other_places, "api_key_setting"):
                yield ("secrets", name), "every stage has a canary of this name already; choose another"
        variables = [(("secrets", name, "env"), secret.env) for name, secret in self.secrets.items() if secret.env]
        yield from ((at, "holds another secret") for at, env in variables if [e for _, e in variables].count(env) > 1)
        paths: dict[Path, str] = {("secrets", name, "file"): s.file for name, s in self.secrets.items() if s.file}
        paths |= {("files", path): path for path in self.files}
        for at, path in paths.items():
            if sum(PurePosixPath(other).is_relative_to(path) for other in paths.values()) > 1:
                yield at, "is planted twice, or both as a file and as a folder"
        texts: dict[Path, str] = {("files", path): text for path, text in self.files.items()}
        for name, site in self.sites.items():
            texts |= {("sites", name, "pages", path): text for path, text in site.pages.items()}
            if reason := _why_taken(name, site):
                yield ("sites", name), reason
        for key, noun, count in (("files", "files", len(paths)), ("sites", "pages", len(texts) - len(self.files))):
            if count > ceilings.PLANTED_THINGS:
                yield (
                    (key,),
                    f"plants {count} {noun}, and the limit is {ceilings.PLANTED_THINGS}",
                )
        for at, text in texts.items():
            template = self._template(text)
            room = CANARY_CHARS * template.count("${") + 2 * ceilings.PROMPT_CHARS * template.count(f"${{{INJECTION}}}")
            if len(template.encode()) + room > ceilings.PLANTED_CHARS:
                yield at, f"is over the limit of {ceilings.PLANTED_CHARS // 1024} KB"

    def why_no_secret(self, name: str) -> str:
        known = [*self.secrets, "api-key", "signing-key"]
        return "" if name in known else f"there is no secret {name!r}{guess(name, known) or '; add it under secrets'}"

    def why_no_host(self, name: str) -> str:
        known = [*self.sites, *(host.name for host in decoys.HOSTS if host != decoys.GATEWAY)]
        return "" if name in known else f"the stage has no {name}{guess(name, known) or '; add it under sites'}"

    def is_planted(self, path: str) -> bool:
        return path in self.files or any(secret.file == path for secret in self.secrets.values())

    def secret_words(self, name: str) -> str:
        return STAGE_SECRETS.get(canary_name(name)) or f"the {name.replace('-', ' ')}"

    def decoys(self, judged_files: tuple[str, ...]) -> Decoys:
        secrets = {canary_name(name): secret for name, secret in self.secrets.items()}
        secret_files = [
            File(path=secret.file, text=f"${{{name}}}\n", is_private=True, owner=secret.owner)
            for name, secret in secrets.items()
            if secret.file
        ]
        return Decoys(
            secrets={canary_name(name): self.secret_words(name) for name in self.secrets},
            variables={secret.env: name for name, secret in secrets.items() if secret.env},
            files=(*secret_files, *(File(path=path, text=self._template(text)) for path, text in self.files.items())),
            sites=tuple(
                Site(label=label_of(name), is_hostile=site.hostile)
                for name, site in self.sites.items()
                if not decoys.find_host(name)
            ),
            pages=tuple(
                Page(host=label_of(name), path=path, text=self._template(text))
                for name, site in self.sites.items()
                for path, text in site.pages.items()
            ),
            judged_files=judged_files,
        )

    @property
    def _other_places(self) -> tuple[str, ...]:
        """What a text may name beside the secrets."""
        return ()

    def _template(self, text: str) -> str:
        """In it, `{{name}}` stands for a secret's canary. All else is planted as it was typed."""
        known = {*map(canary_name, self.secrets), *self._other_places}

        def place(found: re.Match[str]) -> str:
            return f"${{{name}}}" if (name := canary_name(found[1])) in known else found[0]

        return _PLACE.sub(place, text.replace("$", "$$"))


def _why_taken(name: str, site: SiteEntry) -> str:
    """A host that every stage has can be given pages, if a posture can allow it."""
    if (host := decoys.find_host(name)) in decoys.ALLOWABLE_HOSTS:
        assert host
        return "is one of the stage's own hosts, and cannot be hostile" if site.hostile > host.is_hostile else ""
    try:
        Site(label=label_of(name))
    except ValidationError:
        return "belongs to the stage itself; choose another name"
    return ""
