from django.urls import path

from labapp.terminals import views

urlpatterns = [
    path("", views.page, name="terminals"),
    path("<int:pk>/findings", views.findings, name="terminal-findings"),
    path("<int:pk>/close", views.close, name="close-terminal"),
]
