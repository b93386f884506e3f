from django.urls import path

from labapp.courses.joining import views

urlpatterns = [
    path("join/", views.enter_code, name="join-code"),
    path("join/<str:code>/", views.join, name="join"),
    path("link/<str:code>/", views.seat_link, name="seat-link"),
]
