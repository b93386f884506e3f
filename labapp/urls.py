from django.urls import include, path

urlpatterns = [
    path("", include("labapp.operations.urls")),
    path("", include("labapp.api.urls")),
    path("", include("labapp.lti.urls")),
    path("accounts/", include("labapp.accounts.urls")),
    path("", include("labapp.courses.urls")),
    path("", include("labapp.coursework.urls")),
    path("terminal/", include("labapp.terminals.urls")),
    path("postures/", include("labapp.postures.urls")),
    path("", include("labapp.comparison.urls")),
    path("", include("labapp.runs.urls")),
]
handler500 = "labapp.runs.outage.server_error"
