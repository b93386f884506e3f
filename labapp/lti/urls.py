from django.urls import path

from labapp.lti import course_views
from labapp.lti.launching import arrival_views
from labapp.lti.launching import views as launching
from labapp.lti.platforms import views as platforms

urlpatterns = [
    path("lti/keys", launching.keys, name="lti-keys"),
    path("lti/login/", launching.login, name="lti-login"),
    path("lti/launch/", launching.launch, name="lti-launch"),
    path("lti/answers/<slug:frame>", launching.answer, name="lti-answer"),
    path("lti/arrivals/<slug:mark>/", arrival_views.arrive, name="lti-arrival"),
    path("lti/register/<str:code>/", platforms.ask, name="lti-register"),
    path("administration/lti/", platforms.platforms, name="platforms"),
    path("administration/lti/new/", platforms.edit, name="new-platform"),
    path("administration/lti/key", platforms.rotate, name="rotate-key"),
    path("administration/lti/<int:pk>/", platforms.edit, name="platform"),
    path("administration/lti/<int:pk>/remove", platforms.remove, name="remove-platform"),
    path("administration/lti/requests/<int:pk>", platforms.decide, name="decide-platform"),
    path("administration/lti/deployments/<int:pk>", platforms.allow, name="allow-deployment"),
    path("courses/<int:pk>/lti/", course_views.page, name="course-lti"),
    path("courses/<int:pk>/lti/roster", course_views.sync_roster, name="sync-roster"),
    path("courses/<int:pk>/lti/unlink", course_views.unlink, name="unlink-course"),
    path("courses/<int:pk>/lti/links/<int:link_pk>/send", course_views.send_again, name="send-scores"),
    path("courses/<int:pk>/lti/links/<int:link_pk>/forget", course_views.forget_link, name="forget-link"),
]
