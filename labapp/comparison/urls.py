from django.urls import path

from labapp.comparison.providers import views as provider_views
from labapp.comparison.tradeoff import views

urlpatterns = [
    path("tradeoff/", views.tradeoff, name="tradeoff"),
    path("tradeoff.csv", views.tradeoff_csv, name="tradeoff-csv"),
    path("published.csv", views.published_csv, name="published-csv"),
    path("providers/", provider_views.providers, name="providers"),
    path("providers/choose/", provider_views.choose, name="choose-provider"),
]
