"""The addresses that a platform sends a browser to, and the lab's public keys."""

import secrets

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from labapp.lti.addresses import origin_of
from labapp.lti.frames import framed, refusal
from labapp.lti.keys import published_keys
from labapp.lti.launching import verifying
from labapp.lti.launching.arrival import Arrival
from labapp.lti.launching.message import LaunchError
from labapp.lti.launching.picking import left_for_frame

_LOGIN_FIELDS = ("iss", "client_id", "login_hint", "lti_message_hint")


@login_not_required
@require_safe
def keys(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"keys": published_keys()})


@framed
@csrf_exempt
@require_http_methods(["GET", "POST"])
def login(request: HttpRequest) -> HttpResponse:
    """In a frame, or where the browser does not say, it offers to go on in a window of its own."""
    given = request.POST or request.GET
    try:
        platform = verifying.find_platform(given.get("iss"), given.get("client_id", ""))
        if not given.get("login_hint"):
            raise LaunchError("The learning system did not say who is signing in.")
    except LaunchError as error:
        return refusal(request, str(error), 400)
    if "frame" in given or request.headers.get("Sec-Fetch-Dest") == "document":
        return verifying.begin(request, platform, given.get("frame", "")[:64])
    frame = secrets.token_hex(16)
    query = {name: given[name] for name in _LOGIN_FIELDS if name in given} | {"frame": frame}
    context = {"url": reverse("lti-login", query=query), "answer_url": reverse("lti-answer", args=[frame])}
    return render(request, "lti/new_window.html", context)


@framed
@csrf_exempt
@require_http_methods(["GET", "POST"])
def launch(request: HttpRequest) -> HttpResponse:
    try:
        platform, message, frame = verifying.verify(request)
        if not message.role:
            raise LaunchError("The lab is open to this course's students, assistants and instructors alone.")
        if message.kind == "LtiResourceLinkRequest":
            message.picking = None
        elif not (message.picking and origin_of(message.picking.deep_link_return_url)):
            raise LaunchError("The learning system gave no https address to take the choice of a lab back to.")
    except LaunchError as error:
        return refusal(request, str(error), 400)
    return Arrival.admit(platform, message, frame)


@framed
@require_safe
def answer(request: HttpRequest, frame: str) -> HttpResponse:
    """202 until a lab has been picked in the window that the frame opened."""
    if found := left_for_frame(frame):
        return render(request, "lti/answer.html", {"answer": found})
    return HttpResponse(status=202)
