from django.urls import include, path

urlpatterns = [
    path("", include("labapp.courses.rosters.urls")),
]
