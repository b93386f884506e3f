"""The text that a new lab starts from."""

from pathlib import Path

import yaml

from sandboxes.scenario.scenario import Scenario

STARTER = Path(__file__).with_name("starter.yaml").read_text("utf-8")


def starter_for(scenario: Scenario) -> str:
    """A sound lab in which students predict the scenario's verdicts, or only run it if it has no probe."""
    runs = [{"provider": "gvisor", "posture": posture} for posture in ("open", "defensive")]
    step = {"id": "predict", "kind": "predict", "title": "Predict what happens", "points": 2, "task": scenario.name}
    step |= (
        {"probes": list(scenario.probes)}
        if scenario.probes
        else {"id": "run", "kind": "run", "title": "Run it", "points": 0}
    )
    lab = {"format": 1, "name": f"{scenario.name[:36]}-lab", "title": scenario.title, "minutes": 10}
    return yaml.safe_dump(lab | {"steps": [step | {"runs": runs}]}, sort_keys=False, allow_unicode=True)
