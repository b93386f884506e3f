from django.urls import path

from labapp.postures import views

urlpatterns = [
    path("", views.designer, name="postures"),
    path("<int:pk>/", views.designer, name="posture"),
    path("<int:pk>/delete", views.delete, name="delete-posture"),
    path("preview", views.preview, name="preview-posture"),
]
