from django.http import HttpResponse
from django.shortcuts import render

from labapp.accounts.middleware import SignedInRequest
from labapp.courses.access import access_seat
from labapp.courses.models import STAFF


def export(request: SignedInRequest, pk: int) -> HttpResponse:
    return render(request, "courses/base.html", {"seat": access_seat(request.user, pk, STAFF)})
