from django.urls import path

from labapp.operations import health, switching, views
from labapp.operations.erasure import views as erasure

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("administration/", views.administration, name="administration"),
    path("administration/administrators/<int:pk>/remove/", views.remove_administrator, name="remove-administrator"),
    path("administration/accounts/<int:pk>/off/", switching.switch_off, name="switch-off"),
    path("administration/accounts/<int:pk>/on/", switching.switch_on, name="switch-on"),
    path("administration/delete/", erasure.find, name="find-student"),
    path("administration/delete/account/<int:pk>/", erasure.erase_account, name="erase-account"),
    path("administration/delete/seat/<int:pk>/", erasure.erase_seat, name="erase-seat"),
    path("courses/<int:pk>/delete/", erasure.delete_course, name="delete-course"),
]
