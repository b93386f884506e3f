"""No route here makes an account: that takes a seat in a course, or its join code."""

from allauth.account import views as allauth_views
from django.urls import path

from labapp.accounts import university, views

urlpatterns = [
    path("", views.account, name="account"),
    path("login/", allauth_views.login, name="account_login"),
    path("logout/", allauth_views.logout, name="account_logout"),
    path("password/change/", views.change_password, name="account_change_password"),
    path("password/forgotten/", views.forgotten, name="forgotten-password"),
    path("inactive/", allauth_views.account_inactive, name="account_inactive"),
    path("link/<str:code>/", views.account_link, name="account-link"),
    path("university/", university.leave, name="university-login"),
    path("university/callback/", university.come_back, name="university-callback"),
    path("university/disconnect/", views.disconnect, name="university-disconnect"),
]
