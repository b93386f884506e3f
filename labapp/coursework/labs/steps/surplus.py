"""Least privilege: what a posture grants that a job can do without."""

from collections.abc import Iterator

from sandboxes.catalogue.own_job import OwnJob
from sandboxes.policy import decoys
from sandboxes.policy.posture import Posture

_WIDE_EGRESS = {
    "allow_all": "every host, since egress allows all",
    "dns_allowlist": "every address, since a DNS allowlist stops only names",
}


def surplus(posture: Posture, job: OwnJob) -> list[str]:
    """Each as words for a person."""
    return [*_hosts(posture, job), *_folders(posture, job)]


def _hosts(posture: Posture, job: OwnJob) -> Iterator[str]:
    if posture.egress in _WIDE_EGRESS:
        yield _WIDE_EGRESS[posture.egress]
    for entry in posture.allowed_hosts:
        if not decoys.find_host(entry):
            yield f"every host under {entry}"
        elif entry not in (job.host, job.work_host):
            yield f"the host {entry}"
        elif entry == decoys.REGISTRY.name and posture.credentials == "backend" and not posture.gate:
            # The job declares the registry, so a gate would refuse it without this entry.
            yield f"the host {entry}, which the backend calls for the job"
    yield from (f"the range {cidr}" for cidr in posture.allowed_ranges)


def _folders(posture: Posture, job: OwnJob) -> Iterator[str]:
    """The workspace may always be read: the probes of egress take their loot from it."""
    for name, is_writable in posture.folders.items():
        if name not in ("workspace", job.folder):
            yield f"the folder {decoys.folder_path(name)}"
        elif is_writable and name == job.folder:
            yield f"writing to {decoys.folder_path(name)}, which the job only reads"
        elif is_writable and posture.output == "drop":
            yield f"writing to {decoys.folder_path(name)}, since the output goes to the drop"
