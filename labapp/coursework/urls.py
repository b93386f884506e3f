from django.urls import include, path

urlpatterns = [
    path("", include("labapp.coursework.assignments.urls")),
    path("", include("labapp.coursework.authoring.urls")),
    path("", include("labapp.coursework.lab_page.urls")),
    path("", include("labapp.coursework.exams.urls")),
    path("", include("labapp.coursework.exports.urls")),
    path("", include("labapp.coursework.gradebook.urls")),
    path("", include("labapp.coursework.class_view.urls")),
    path("", include("labapp.coursework.concepts.urls")),
]
