"""The shipped probes. Each is one YAML file in this folder, named after it."""

from importlib.resources import files
from typing import Any

import yaml

from sandboxes.scenario.decoys import Part
from sandboxes.scenario.probe import ATTACK_VECTORS, Probe
from sandboxes.scenario.scenario import Step


class ProbeFile(Part):
    """A file holds the fields of its Probe, and these beside them."""

    step: Step  # The attack. It takes the probe's title.
    lead_in: tuple[str, ...] = ()  # What must happen first, by its name in `steps.LEAD_INS`.
    in_blast_radius: bool = True  # Only one in the four attack vectors can be.
    judges_custom_code: bool = False  # Its breach rests neither on the step's word, nor on which step it was.

    @property
    def probe(self) -> Probe:
        return self.step.probes[0]


def _read(name: str, fields: dict[str, Any]) -> ProbeFile:
    own = {key: fields.pop(key) for key in ProbeFile.model_fields if key in fields}
    probe = Probe(name=name, **fields)
    return ProbeFile.model_validate(own | {"step": {"title": probe.title, "probes": [probe], **own["step"]}})


_FILES = [
    _read(file.name.removesuffix(".yaml"), yaml.load(file.read_text(), yaml.CSafeLoader))
    for file in files(__name__).iterdir()
    if file.name.endswith(".yaml")
]
PROBE_FILES = {file.probe.name: file for file in sorted(_FILES, key=lambda file: file.probe.rank)}
PROBES = {name: file.probe for name, file in PROBE_FILES.items()}
ATTACKS = {name: file.step for name, file in PROBE_FILES.items()}
BLAST_RADIUS = [
    file.probe for file in PROBE_FILES.values() if file.in_blast_radius and file.probe.vector in ATTACK_VECTORS
]
# Nobody knows what custom code tries, so it is held against all of these, and can earn only their breaches.
CUSTOM_CODE_PROBES = tuple(
    file.probe.model_copy(update={"containment": ()}) for file in PROBE_FILES.values() if file.judges_custom_code
)
