from django.urls import path

from labapp.coursework.exams import views

urlpatterns = [
    path("assignments/<int:pk>/start", views.start, name="start-exam"),
    path("assignments/<int:pk>/clock", views.clock, name="exam-clock"),
    path("assignments/<int:pk>/hand-in", views.hand_in, name="hand-in"),
]
