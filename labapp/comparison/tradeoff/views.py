import hashlib
from dataclasses import dataclass

from csp.decorators import csp_update
from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.comparison import baseline
from labapp.comparison.tradeoff import class_runs
from labapp.comparison.tradeoff.chart import ISOLATIONS, LAYERS, chart_of, exposure_notes
from labapp.comparison.tradeoff.claims import checked_claims
from labapp.comparison.tradeoff.profiles import profiles_of
from labapp.comparison.tradeoff.published import published, published_as_csv
from labapp.comparison.tradeoff.series import CLASS_SOURCES, COSTS, PROBING_TASK, RUNS_PER_PROVIDER, measured_series
from labapp.comparison.tradeoff.table import as_csv, rows_of
from labapp.courses.models import Course
from labapp.runs.declared import provider_title
from labapp.runs.models import UNFINISHED, Launch
from labapp.runs.scheduling.runners import Runners

CHOICES = {"isolation": tuple(ISOLATIONS), "cost": tuple(COSTS)}

# The two style elements that Plotly adds: an empty one, which it fills by script, and its map library's.
PLOTLY_STYLES = [
    "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='",
    "'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='",
]


@dataclass(frozen=True)
class Progress:
    """What the page may still be waiting for."""

    baseline_done: int
    baseline_total: int
    baseline_left: tuple[str, ...]  # The providers that it has yet to finish.
    own_left: int
    notices: list[str]

    @classmethod
    def of(cls, viewer: User) -> "Progress":
        own_left = viewer.runs.filter(state__in=UNFINISHED).exclude(launch__kind=Launch.Kind.TERMINAL).count()
        return cls(*baseline.progress(), own_left, Runners().notices)

    @property
    def is_measuring(self) -> bool:
        return settings.LAB_BASELINE and self.baseline_done < self.baseline_total

    @property
    def is_waiting(self) -> bool:
        return bool(self.is_measuring or self.own_left or self.notices)

    @property
    def stamp(self) -> str:
        """Changes whenever the page would, so that a poll redraws nothing under the reader's pointer in vain."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]


@require_safe
@csp_update({"style-src": PLOTLY_STYLES})  # type: ignore[arg-type]
def tradeoff(request: SignedInRequest) -> HttpResponse:
    courses = _courses_of(request.user)
    course = _chosen_course(request, courses)
    progress = Progress.of(request.user)
    if request.htmx and request.GET.get("seen") == progress.stamp:
        return HttpResponse(status=204)
    asked = {name: request.GET.get(name, values[0]) for name, values in CHOICES.items()}
    problems = {name: values for name, values in CHOICES.items() if asked[name] not in values}
    view = asked | {name: values[0] for name, values in problems.items()}
    layers = request.GET.getlist("layer")
    if not set(layers) <= set(LAYERS):
        problems["layer"] = tuple(LAYERS)
    statuses = Runners().statuses
    all_series = measured_series(request.user, statuses, course)
    context = view | {
        "problems": problems,
        "isolation_title": ISOLATIONS[view["isolation"]],
        "unmeasured": list(map(provider_title, progress.baseline_left)),
        "preparing": [status.title for status in statuses if status.preparing],
        "courses": courses,
        "course": course,
        "has_class_samples": any(source in series.samples for series in all_series for source in CLASS_SOURCES),
        "class_runs_per_provider": class_runs.PER_PROVIDER,
        "class_runs_per_student": class_runs.PER_STUDENT,
        "isolations": ISOLATIONS,
        "costs": COSTS,
        "axis": COSTS[view["cost"]],
        "progress": progress,
        "is_view_chosen": bool(request.GET.keys() - {"seen"}),
        "all_layers": LAYERS,
        "layers": layers,
        "chart": chart_of(all_series, view["isolation"], view["cost"], layers),
        "all_series": all_series,
        "rows": rows_of(all_series),
        "exposure_notes": exposure_notes(all_series),
        "has_emulated": any(series.kind.is_emulated for series in all_series),
        "claims": checked_claims(profiles_of(statuses, all_series)),
        "published": published(view["cost"]),
        "probe_count": len(PROBING_TASK.probes),
        "runs_per_provider": RUNS_PER_PROVIDER,
    }
    return render(request, "tradeoff/page.html", context, status=400 if problems else 200)


@require_safe
def tradeoff_csv(request: SignedInRequest) -> HttpResponse:
    course = _chosen_course(request, _courses_of(request.user))
    return _download("tradeoff.csv", as_csv(measured_series(request.user, Runners().statuses, course)))


@require_safe
def published_csv(request: SignedInRequest) -> HttpResponse:
    return _download("published.csv", published_as_csv())


def _courses_of(viewer: User) -> list[Course]:
    return list(Course.objects.filter(enrolments__user=viewer, enrolments__dropped_at=None).order_by("-pk"))


def _chosen_course(request: SignedInRequest, courses: list[Course]) -> Course | None:
    """Raises Http404 alike for no such course and for someone else's."""
    asked = request.GET.get("course")
    course = next((course for course in courses if str(course.pk) == asked), None)
    if asked and not course:
        raise Http404
    return course


def _download(name: str, text: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(text, content_type="text/csv; charset=utf-8", headers=headers)
