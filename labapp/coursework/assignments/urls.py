from django.urls import path

from labapp.coursework.assignments import home

urlpatterns = [
    path("courses/<int:pk>/", home.home, name="course"),
]
