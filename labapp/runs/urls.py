from django.urls import path

from labapp.runs import launch_report, launch_views, run_views
from labapp.runs.quotas import views as quota_views

urlpatterns = [
    path("", launch_views.new_launch, name="new-launch"),
    path("task", launch_views.task_panel, name="task-panel"),
    path("ladder", launch_views.ladder, name="launch-ladder"),
    path("history/", launch_views.history, name="history"),
    path("launches/<int:pk>/", launch_views.launch_page, name="launch"),
    path("launches/<int:pk>/board", launch_views.launch_page, {"template": "runs/board.html"}, name="launch-board"),
    path("launches/<int:pk>/report.html", launch_report.download, name="launch-report"),
    path("launches/<int:pk>/cancel", launch_views.cancel_launch, name="cancel-launch"),
    path("launches/<int:pk>/again", launch_views.repeat_launch, name="repeat-launch"),
    path("runs/<int:pk>/", run_views.run_page, name="run"),
    path("runs/<int:pk>/results", run_views.run_results, name="run-results"),
    path("runs/<int:pk>/events.jsonl", run_views.download_events, name="run-events"),
    path("runs/<int:pk>/cancel", run_views.cancel_run, name="cancel-run"),
    path("runs/<int:pk>/again", run_views.repeat_run, name="repeat-run"),
    path("runs/<int:pk>/fix/<slug:probe>", run_views.try_fix, name="try-fix"),
    path("compare/", run_views.compare, name="compare"),
    path("usage/", quota_views.usage_page, name="usage"),
    path("usage/courses/<int:pk>/", quota_views.course_quotas, name="course-quotas"),
]
