from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import include, path


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok\n", content_type="text/plain")


urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("accounts/", include("labapp.accounts.urls")),
    path("", include("labapp.courses.urls")),
    path("", include("labapp.coursework.urls")),
    path("terminal/", include("labapp.terminals.urls")),
    path("postures/", include("labapp.postures.urls")),
    path("", include("labapp.runs.tradeoff_urls")),
    path("", include("labapp.runs.urls")),
]
handler500 = "labapp.runs.outage.server_error"
