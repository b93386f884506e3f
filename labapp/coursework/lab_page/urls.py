from django.urls import path

from labapp.coursework.lab_page import views

urlpatterns = [
    path("assignments/<int:pk>/", views.lab, name="lab"),
    path("assignments/<int:pk>/steps/<slug:step_id>/", views.step_page, name="lab-step"),
    path("assignments/<int:pk>/steps/<slug:step_id>/live", views.live, name="lab-step-live"),
]
