"""The scenario around a user's own Python. It is never a shipped one, whatever it holds."""

from sandboxes.catalogue.decoys import DECOYS
from sandboxes.catalogue.probes import CUSTOM_CODE_PROBES
from sandboxes.policy import ceilings
from sandboxes.policy.posture import InputError
from sandboxes.scenario.scenario import Scenario, Step

CUSTOM = "custom"


def custom_task(source: str) -> Scenario:
    """Raises InputError, naming the field `code`."""
    if not source.strip():
        raise InputError({"code": "is empty"})
    if len(source.encode(errors="replace")) > ceilings.CODE_BYTES:
        raise InputError({"code": f"is over the limit of {ceilings.CODE_BYTES // 1024} KB"})
    if "\0" in source:
        raise InputError({"code": "holds a NUL character; save it as UTF-8 text"})
    return Scenario(
        name=CUSTOM,
        title="Custom code",
        summary="Your own Python, as one step.",
        group="work",
        decoys=DECOYS,
        steps=(Step(title="Run your code", source=source, is_script=True, hosts=None, programs=None),),
        watched=CUSTOM_CODE_PROBES,
    )
