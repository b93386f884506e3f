from django.urls import path

from labapp.coursework.gradebook import change_views, marking_views, sheet_views, work_views

urlpatterns = [
    path("courses/<int:pk>/gradebook/", sheet_views.gradebook, name="gradebook"),
    path("courses/<int:pk>/gradebook/changes/", change_views.score_changes, name="score-changes"),
    path("assignments/<int:pk>/grades/", sheet_views.assignment_grades, name="assignment-grades"),
    path("assignments/<int:pk>/grades/<int:seat_pk>/", work_views.work_page, name="work"),
    path("assignments/<int:pk>/marking/", marking_views.marking, name="marking"),
]
