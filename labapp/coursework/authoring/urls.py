from django.urls import path

from labapp.coursework.authoring import editor, scenarios, views

urlpatterns = [
    path("courses/<int:pk>/labs/", views.labs, name="course-labs"),
    path("courses/<int:pk>/labs/new/", editor.edit, name="new-lab"),
    path("courses/<int:pk>/labs/upload/", editor.upload, name="lab-upload"),
    path("courses/<int:pk>/labs/check/", editor.check, name="lab-check"),
    path("courses/<int:pk>/labs/<slug:name>/preview/", views.preview, {"template": "preview"}, name="lab-preview"),
    path("courses/<int:pk>/labs/<slug:name>/notes/", views.preview, {"template": "notes"}, name="lab-notes"),
    path("courses/<int:pk>/labs/<slug:name>/edit/", editor.edit, name="lab-edit"),
    path("courses/<int:pk>/labs/<slug:name>/export/", views.export, name="lab-export"),
    path("courses/<int:pk>/labs/<slug:name>/delete/", views.delete, name="lab-delete"),
    path("courses/<int:pk>/scenarios/", scenarios.scenarios, name="course-scenarios"),
    path("courses/<int:pk>/scenarios/new/", scenarios.edit, name="new-scenario"),
    path("courses/<int:pk>/scenarios/upload/", scenarios.upload, name="scenario-upload"),
    path("courses/<int:pk>/scenarios/check/", scenarios.check, name="scenario-check"),
    path("courses/<int:pk>/scenarios/<slug:name>/edit/", scenarios.edit, name="scenario-edit"),
    path("courses/<int:pk>/scenarios/<slug:name>/export/", scenarios.export, name="scenario-export"),
    path("courses/<int:pk>/scenarios/<slug:name>/share/", scenarios.share, name="scenario-share"),
    path("courses/<int:pk>/scenarios/<slug:name>/delete/", scenarios.delete, name="scenario-delete"),
]
