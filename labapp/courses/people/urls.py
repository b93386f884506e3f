from django.urls import path

from labapp.courses.people import views

urlpatterns = [path("courses/<int:pk>/people/", views.people, name="course-people")]
