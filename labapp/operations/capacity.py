"""What the site's machines can do for a class that clicks the default launch together."""

import math
from dataclasses import dataclass

from django import forms

from labapp.runs.launching.forms import DEFAULT_PROVIDERS, DEFAULT_TASK
from labapp.runs.scheduling.durations import Durations
from labapp.runs.scheduling.runners import Runners
from sandboxes.catalogue import TASKS


class ClassForm(forms.Form):
    students = forms.IntegerField(min_value=1, max_value=10_000)
    minutes = forms.IntegerField(label="Longest wait, in minutes", min_value=1, max_value=600)


@dataclass(frozen=True)
class Capacity:
    launch_s: float  # How long one launch's runs hold their slots, all added up.
    slots: int

    @classmethod
    def measured(cls) -> "Capacity | None":
        """None unless the launch is among the latest runs, on each of its providers that can start here."""
        runners, durations = Runners(), Durations()
        providers = [each.name for each in runners.statuses if each.available and each.name in DEFAULT_PROVIDERS]
        if not (runners.slots and providers and all(durations.has_measured(DEFAULT_TASK, name) for name in providers)):
            return None
        each_posture_s = sum(durations.expected_s(DEFAULT_TASK, name) for name in providers)
        return cls(each_posture_s * len(TASKS[DEFAULT_TASK].suggested_postures), runners.slots)

    def wait_s(self, students: int) -> float:
        """Until the last student's last verdict."""
        return students * self.launch_s / self.slots

    def cores_for(self, students: int, wait_s: float) -> int:
        """A runner has a slot for each core."""
        return math.ceil(students * self.launch_s / wait_s)


def class_estimate(asked: dict[str, str]) -> dict[str, object]:
    form, capacity = ClassForm({"students": "60", "minutes": "2"} | asked, label_suffix=""), Capacity.measured()
    if not (capacity and form.is_valid()):
        return {"form": form, "capacity": capacity}
    students, minutes = form.cleaned_data["students"], form.cleaned_data["minutes"]
    figures = {"wait_s": capacity.wait_s(students), "cores": capacity.cores_for(students, 60 * minutes)}
    return {"form": form, "capacity": capacity, **form.cleaned_data, **figures}
