from django.urls import path

from labapp.courses.rosters import views

urlpatterns = [path("courses/<int:pk>/roster/", views.roster, name="course-roster")]
