from django.urls import path

from labapp.coursework.exports import views

urlpatterns = [path("courses/<int:pk>/export/", views.export, name="course-export")]
