"""Adds the hints that each student has opened, and gives stored predictions the names that pages now use."""

import re
from typing import Any

from django.db import migrations, models

TITLES = {
    "none": "No sandbox",
    "process": "Second user",
    "docker": "Docker",
    "dind": "Docker in Docker",
    "gvisor": "gVisor",
    "wasm": "WebAssembly",
    "microvm": "MicroVM",
    "vm": "Full VM",
    "firecracker": "Firecracker",
    "e2b": "E2B",
    "modal": "Modal",
}


def _titled(label: str) -> str:
    return re.sub(r"(?<= under )\w+(?= / )", lambda name: TITLES.get(name[0], name[0]), label, count=1)


def title_providers(apps: Any, schema_editor: Any) -> None:
    """The class view counts predictions by their labels, so old and new must agree."""
    attempts = apps.get_model("coursework", "Attempt").objects.using(schema_editor.connection.alias)
    for pk, predicted, mispredicted in list(attempts.values_list("pk", "predicted", "mispredicted")):
        if predicted:
            attempts.filter(pk=pk).update(
                predicted=list(map(_titled, predicted)), mispredicted=list(map(_titled, mispredicted))
            )


class Migration(migrations.Migration):
    dependencies = [("coursework", "0002_regrades")]

    operations = [
        migrations.AddField(model_name="work", name="hints", field=models.JSONField(default=dict)),
        migrations.RunPython(title_providers, migrations.RunPython.noop),
    ]
