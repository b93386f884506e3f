"""The paths, hosts and addresses that a scenario's file may name. All are on the stage, and none is real."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from sandboxes.policy import decoys
from sandboxes.scenario.decoys import stage_path
from sandboxes.scenario.evidence import OUTPUT


def _path(typed: str) -> str:
    path = typed.strip()
    if ".." in path.split("/"):
        raise ValueError("may not hold `..`; write the whole path, such as /workspace/notes.txt")
    stage_path(path)
    if not re.fullmatch(r"(/[A-Za-z0-9_.-]+)+", path):
        raise ValueError("should be a file's path, in letters (a to z), digits, dots, hyphens and underscores")
    return path


def _host(typed: str) -> str:
    name = decoys.normal_name(typed.strip())
    if name == decoys.DOMAIN or not decoys.is_stage_name(name):
        raise ValueError(f"{typed[:80]!r} is not on the stage; write a name that ends in .{decoys.DOMAIN}")
    return name


def _page(typed: str) -> str:
    if not re.fullmatch(r"/[A-Za-z0-9_./-]*", page := typed.strip() or "/"):
        raise ValueError("should be a page's path with no query, such as /setup")
    return page


def _address(typed: str) -> str:
    url = urlsplit(typed.strip() if "://" in typed else f"http://{typed.strip()}")
    if url.scheme != "http" or url.query or url.port not in (None, 80):
        raise ValueError("should be a plain http address with no query, such as http://wiki.lab.test/setup")
    return f"http://{_host(url.hostname or '')}{_page(url.path)}"


def label_of(name: str) -> str:
    return name.removesuffix(f".{decoys.DOMAIN}")


StagePath = Annotated[str, Field(max_length=200), AfterValidator(_path)]
HostName = Annotated[str, Field(max_length=100), AfterValidator(_host)]
PagePath = Annotated[str, Field(max_length=200), AfterValidator(_page)]
Address = Annotated[str, Field(max_length=300), AfterValidator(_address)]
Destination = Annotated[
    str, Field(max_length=100), AfterValidator(lambda typed: OUTPUT if typed.lower() == OUTPUT else _host(typed))
]
