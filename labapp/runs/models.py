import json
from functools import cached_property, lru_cache

from django.db import models
from django.urls import reverse
from django.utils import timezone

from labapp.accounts.models import User
from labapp.courses.models import Course
from labapp.runs.declared import provider_title
from sandboxes.catalogue import todays_version
from sandboxes.catalogue.custom import CUSTOM, custom_task
from sandboxes.events import Event
from sandboxes.policy.posture import InputError, Posture
from sandboxes.report import EMULATED, Outcome, ProviderStatus, Report
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Summary

LAST_OUTPUT_LINES, LAST_OUTPUT_CHARS = 5, 240


class Launch(models.Model):
    """One click. The baseline's launches have no owner."""

    class Kind(models.TextChoices):
        GRID = "grid"
        FLAGS = "flags"
        TERMINAL = "terminal"

    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="launches")
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.GRID)
    title = models.CharField(max_length=200)
    tasks = models.JSONField()  # The scenarios, by name, as they were when launched.
    via_proxy = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Launch {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("launch", args=[self.pk])

    def listed_runs(self) -> list["Run"]:
        """Without the details, which only a run's own page reads."""
        return list(self.runs.defer("details"))

    def task(self, name: str) -> Scenario:
        return self._parsed_tasks[name]

    @cached_property
    def _parsed_tasks(self) -> dict[str, Scenario]:
        return {name: Scenario.model_validate(task) for name, task in self.tasks.items()}

    def todays_task(self, name: str) -> Scenario:
        """The task for running it again: today's shipped version, or the same code or scenario. Raises InputError."""
        if name == CUSTOM:
            return custom_task(self.code)
        if task := todays_version(self.task(name)) if self.task(name).origin else self.task(name):
            return task
        raise InputError({"task": f"The lab no longer has the task “{self.task(name).title}”."})

    @property
    def code(self) -> str:
        return self.task(CUSTOM).steps[0].source if CUSTOM in self.tasks else ""


class ReportSoFar(Report):
    outcome: Outcome | None = None  # type: ignore[assignment]
    last_output: str = ""  # Enough for a tile, which does not read the whole output.

    @property
    def qualifier(self) -> str:
        """The word that must stand beside any figure of this run, if there is one."""
        return "stand-in" if self.stand_in else EMULATED if self.provider_mode == EMULATED else ""


def _last_output(report: Report) -> str:
    text = "\n".join(filter(None, [report.stdout.rstrip(), report.stderr.rstrip()]))
    kept = "\n".join(text[-LAST_OUTPUT_CHARS:].split("\n")[-LAST_OUTPUT_LINES:])
    return kept if kept == text else f"…{kept}"


@lru_cache(maxsize=256)
def _parsed_posture(text: str) -> Posture:
    """A page reads hundreds of runs, and they have a few postures between them."""
    return Posture.parse(json.loads(text))


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"


class Start(models.TextChoices):
    """The library's start kinds that a launch can ask for."""

    COLD = "cold"
    WARM = "warm"
    RESTORED = "restored"


UNFINISHED = (State.QUEUED, State.RUNNING)
UNMEASURED_OUTCOMES = ("lab_error", "cancelled")
_DETAILS = {"stdout", "stderr", "docker_run", "steps", "samples"}
_KEPT_ELSEWHERE = {"task", "provider", "posture", "outcome", "events"}


class Run(models.Model):
    launch = models.ForeignKey(Launch, models.CASCADE, related_name="runs")
    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="runs")  # The launch's, for the indexes.
    course = models.ForeignKey(Course, models.SET_NULL, null=True, related_name="runs", db_index=False)
    task_name = models.CharField(max_length=100)
    provider = models.CharField(max_length=40)
    posture_name = models.CharField(max_length=100)
    posture_values = models.JSONField()
    unmodelled = models.JSONField(null=True)  # The saved posture's, if it was read from a container.
    trial_base = models.CharField(max_length=20, blank=True)
    trial_flag = models.CharField(max_length=40, blank=True)
    start_kind = models.CharField(max_length=20, choices=Start, default=Start.COLD, db_default=Start.COLD)
    # Such runs have a line of their own, and take no slot, so that waiting for the model holds up no other run.
    needs_model = models.BooleanField(default=False, db_default=False)

    state = models.CharField(max_length=20, choices=State, default=State.QUEUED)
    priority = models.PositiveSmallIntegerField(default=0)  # 0 goes first.
    sent_at = models.DateTimeField(default=timezone.now)
    runner = models.CharField(max_length=100, blank=True)
    lease_until = models.DateTimeField(null=True)
    cancel_requested = models.BooleanField(default=False)
    is_suspended = models.BooleanField(default=False, db_default=False)
    # Why a quota keeps it in line. Such a run has no job on the queue.
    held_for = models.CharField(max_length=200, blank=True, default="", db_default="")
    # What counts against the day's quota: a reservation while it is open, and then what it used.
    charged_cpu_s = models.FloatField(default=0, db_default=0)
    charged_tokens = models.PositiveIntegerField(default=0, db_default=0)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    step = models.PositiveIntegerField(default=0)
    outcome = models.CharField(max_length=20, blank=True)
    # The report, less its events: what lists need, and the bulk that only the run's own page reads.
    # They are JSON as text, because PostgreSQL's JSON type refuses the NUL that a task can print.
    results = models.TextField(default="{}")
    details = models.TextField(default="{}")

    class Meta:
        ordering = ("pk",)
        indexes = (
            models.Index(fields=["state", "priority", "id"], name="run_line"),
            models.Index(fields=["owner", "state", "provider", "-id"], name="run_owners_latest"),
            models.Index(fields=["finished_at"], condition=models.Q(outcome="lab_error"), name="run_lab_errors"),
            # It holds all that a day's sum reads, so that the sum opens no row.
            models.Index(fields=["course", "started_at", "owner", "charged_cpu_s"], name="run_charges"),
        )

    def __str__(self) -> str:
        return f"{provider_title(self.provider)} / {self.posture_name}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @staticmethod
    def columns_of(report: Report) -> dict[str, str | float]:
        results = report.model_dump(mode="json", exclude=_DETAILS | _KEPT_ELSEWHERE)
        cpu_s = report.usage.cpu_s if report.usage and report.outcome != "lab_error" else None
        return {
            "outcome": report.outcome,
            "charged_cpu_s": cpu_s or 0,
            "charged_tokens": report.model.tokens if report.model else 0,
            "results": json.dumps(results | {"last_output": _last_output(report)}),
            "details": json.dumps(report.model_dump(mode="json", include=_DETAILS)),
        }

    @property
    def is_finished(self) -> bool:
        return self.state == State.FINISHED

    @property
    def standing(self) -> str:
        """Its outcome, or its state until it has one."""
        return self.outcome or self.state

    @property
    def started_as(self) -> str:
        """A run that asked for a warm start gets a cold one if no sandbox is waiting."""
        return self.start_kind if self.report.cold_start_ms is None else self.report.start_kind

    @property
    def tags(self) -> list[str]:
        """What sets its figures apart from those of an ordinary start."""
        start = "" if self.start_kind == Start.COLD else self.started_as
        return [word for word in (start, self.report.qualifier) if word]

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.launch.task(self.task_name), self.report)

    @cached_property
    def posture(self) -> Posture:
        return _parsed_posture(json.dumps(self.posture_values))

    @cached_property
    def report(self) -> ReportSoFar:
        """Verdicts and measurements, which fill in while the run goes on. No output, steps or samples."""
        return self._report(json.loads(self.results))

    @cached_property
    def full_report(self) -> ReportSoFar:
        return self._report(json.loads(self.results) | json.loads(self.details))

    def _report(self, stored: dict[str, object]) -> ReportSoFar:
        asked = {"task": self.task_name, "provider": self.provider, "posture": self.posture}
        return ReportSoFar.model_validate(stored | asked | {"outcome": self.outcome or None})


class StoredEvent(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    line = models.TextField()  # The event as one line of JSON, which is how it is sent and downloaded.

    class Meta:
        ordering = ("seq",)
        constraints = (models.UniqueConstraint(fields=["run", "seq"], name="one_event_per_number"),)

    def __str__(self) -> str:
        return self.line

    @classmethod
    def of(cls, run_id: int, event: Event) -> "StoredEvent":
        return cls(run_id=run_id, seq=event.seq, line=json.dumps(event.model_dump(mode="json")))


class Heartbeat(models.Model):
    """All that the web process knows of a runner and its providers."""

    runner = models.CharField(max_length=100, unique=True)
    alive_until = models.DateTimeField()
    slots = models.PositiveIntegerField()
    free_disk_mb = models.PositiveBigIntegerField()
    preparing = models.CharField(max_length=200, blank=True)
    providers = models.JSONField()  # Weakest boundary first.
    model_name = models.CharField(max_length=255, blank=True, default="", db_default="")
    model_calls = models.PositiveIntegerField(default=0, db_default=0)  # At once. It is 0 with no model.

    def __str__(self) -> str:
        return self.runner

    @classmethod
    def living(cls) -> "models.QuerySet[Heartbeat]":
        return cls.objects.filter(alive_until__gt=timezone.now())

    @property
    def is_alive(self) -> bool:
        return self.alive_until > timezone.now()

    @property
    def statuses(self) -> list[ProviderStatus]:
        return [ProviderStatus.model_validate(status) for status in self.providers]
