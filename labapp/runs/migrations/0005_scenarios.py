"""A launch stored its tasks with probes and jobs as names. It now stores whole scenarios."""

from collections import defaultdict
from typing import Any

from django.db import migrations

from sandboxes.catalogue import PROBES, find_task
from sandboxes.catalogue.custom import CUSTOM, custom_task
from sandboxes.catalogue.terminal import TERMINAL
from sandboxes.policy.posture import InputError
from sandboxes.scenario.scenario import Scenario

BATCH = 200


def _today(name: str, task: dict[str, Any]) -> Scenario:
    if name == CUSTOM:
        return custom_task(task["steps"][0]["source"])
    if name == TERMINAL.name:
        return TERMINAL
    parts, probes = name.split(":"), [probe for step in task["steps"] for probe in step["probes"]]
    # The fourth part of an own job's name was a bit mask of its probes.
    return find_task(":".join([*parts[:3], ",".join(probes)]) if len(parts) == 4 else name)


def _scenario(name: str, task: dict[str, Any], states: set[str]) -> dict[str, Any]:
    """Keeps the words and the code that were launched, and adds the decoys and the rules, which were not stored.

    `states` are those of the launch's runs. Verdicts name steps by number, so once a run has begun, the order stays.
    """
    try:
        today = _today(name, task).model_dump(mode="json")
    except InputError:  # Its name is none of today's, so it cannot be run again.
        today = TERMINAL.model_dump(mode="json") | {"watched": []}
    else:
        keeps_order = [step["title"] for step in today["steps"]] == [step["title"] for step in task["steps"]]
        if states == {"queued"} or (keeps_order and states - {"finished"}):  # It would be played as it is today.
            return today
    job: list[Any] = next((step["job"] for step in today["steps"] if step["job"]), [])
    steps = [
        step
        | {"probes": [PROBES[probe].model_dump(mode="json") for probe in step["probes"]]}
        | {"job": job if step["job"] else []}
        for step in task["steps"]
    ]
    return today | {key: value for key, value in task.items() if key != "bills"} | {"steps": steps}


def store_scenarios(apps: Any, schema_editor: Any) -> None:
    launches = apps.get_model("runs", "Launch").objects
    states: defaultdict[int, set[str]] = defaultdict(set)
    for pk, state in apps.get_model("runs", "Run").objects.order_by().values_list("launch", "state").distinct():
        states[pk].add(state)
    pks = list(launches.values_list("pk", flat=True))
    for start in range(0, len(pks), BATCH):
        for pk, tasks in list(launches.filter(pk__in=pks[start : start + BATCH]).values_list("pk", "tasks")):
            scenarios = {name: _scenario(name, task, states[pk]) for name, task in tasks.items()}
            launches.filter(pk=pk).update(tasks=scenarios)


class Migration(migrations.Migration):
    dependencies = [("runs", "0004_indexes")]
    operations = [migrations.RunPython(store_scenarios, migrations.RunPython.noop)]
