from django.urls import path

from labapp.coursework.authoring import editor, views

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
]
