from django.urls import path

from labapp.coursework.assignments import extensions, home, next_term, regrading, views, withdrawing

urlpatterns = [
    path("courses/<int:pk>/", home.home, name="course"),
    path("courses/<int:pk>/assign/<slug:name>/", views.assign, name="assign"),
    path("courses/<int:pk>/class/assign", views.assign_class, name="assign-class"),
    path("courses/<int:pk>/campaign/assign", views.assign_campaign, name="assign-campaign"),
    path("courses/<int:pk>/class/script/", views.script, name="class-script"),
    path("courses/<int:pk>/copy/", next_term.copy_page, name="copy-course"),
    path("assignments/<int:pk>/settings/", views.edit, name="assignment-settings"),
    path("assignments/<int:pk>/delete/", views.delete, name="delete-assignment"),
    path("assignments/<int:pk>/regrade/", regrading.regrade, name="regrade"),
    path("assignments/<int:pk>/extensions/", extensions.extensions, name="extensions"),
    path("assignments/<int:pk>/extensions/<int:seat_pk>/withdraw", withdrawing.withdraw, name="withdraw-extension"),
]
