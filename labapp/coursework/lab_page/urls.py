from django.urls import path

from labapp.coursework.lab_page import attacking, views

urlpatterns = [
    path("assignments/<int:pk>/", views.lab, name="lab"),
    path("assignments/<int:pk>/steps/<slug:step_id>/", views.step_page, name="lab-step"),
    path("assignments/<int:pk>/steps/<slug:step_id>/live", views.live, name="lab-step-live"),
    path("assignments/<int:pk>/steps/<slug:step_id>/hints/<int:number>", attacking.hint, name="lab-hint"),
    path("assignments/<int:pk>/steps/<slug:step_id>/terminal", attacking.terminal, name="lab-terminal"),
]
