from django.http import HttpResponse
from django.shortcuts import render

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import access_seat
from labapp.courses.models import STAFF


def people(request: SignedInRequest, pk: int) -> HttpResponse:
    seat = access_seat(request.user, pk, STAFF)
    return render(request, "courses/base.html", {"seat": seat, "tab": "course-people"})
