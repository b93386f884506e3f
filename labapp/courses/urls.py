from django.urls import include, path

from labapp.courses import views

urlpatterns = [
    path("courses/", views.courses, name="courses"),
    path("courses/new/", views.new_course, name="new-course"),
    path("courses/<int:pk>/settings/", views.course_settings, name="course-settings"),
    path("courses/<int:pk>/archive", views.archive, name="archive-course"),
    path("", include("labapp.courses.joining.urls")),
    path("", include("labapp.courses.people.urls")),
    path("", include("labapp.courses.rosters.urls")),
]
