from django.urls import path

from labapp.coursework.concepts import views

urlpatterns = [
    path("courses/<int:pk>/concepts/", views.page, name="course-concepts"),
    path("courses/<int:pk>/concepts.csv", views.download, name="concepts-csv"),
]
