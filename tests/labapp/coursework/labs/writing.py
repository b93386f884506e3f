"""Short ways to write a lab, and to answer its steps."""

import json
import re
from pathlib import Path

import pytest

from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.steps.base import FormContext, Variant
from sandboxes.authored.document import FileError

MANUAL = (Path(__file__).parents[4] / "docs" / "labs.md").read_text()
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]
FIRST, SECOND = Variant("seed", 0), Variant("seed", 1)
CLASS = [Variant("seed", number) for number in range(30)]


def source_of(*steps, **keys):
    steps = [{"id": f"step-{place}", "title": "A step"} | step for place, step in enumerate(steps)]
    return json.dumps({"name": "a-lab", "title": "A lab", "minutes": 5, "steps": steps} | keys, indent=1)


def step_of(keys, **changes):
    return parse_lab(source_of(keys | changes)).steps[0]


def problems_of(source):
    with pytest.raises(FileError) as refusal:
        parse_lab(source)
    return refusal.value.problems


def answer_to(step, data, runs=(), variant=FIRST):
    form = step.form(FormContext(variant, runs), data)
    assert form.is_valid(), form.errors
    return form.cleaned_data


def graded(step, data, runs=(), variant=FIRST):
    return step.grade(variant, answer_to(step, data, runs, variant), runs)


def feedback(result):
    return " ".join(remark.text for remark in result.remarks)
