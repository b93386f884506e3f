from django.urls import path

from labapp.runs import provider_views
from labapp.runs.tradeoff import views

urlpatterns = [
    path("tradeoff/", views.tradeoff, name="tradeoff"),
    path("tradeoff.csv", views.tradeoff_csv, name="tradeoff-csv"),
    path("providers/", provider_views.providers, name="providers"),
]
