from django.urls import path

from labapp.coursework.class_view import views

urlpatterns = [
    path("assignments/<int:pk>/class/", views.class_view, name="class-view"),
    path("assignments/<int:pk>/projector/", views.projector, name="projector"),
]
