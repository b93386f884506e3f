import logging

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from labapp.accounts.middleware import SignedInRequest
from labapp.accounts.models import User
from labapp.operations import status
from labapp.operations.access import check_is_administrator
from labapp.operations.capacity import class_estimate
from labapp.operations.forms import AdministratorForm
from labapp.operations.health import services_down
from labapp.runs.scheduling.runners import Runners

logger = logging.getLogger(__name__)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def administration(request: SignedInRequest) -> HttpResponse:
    check_is_administrator(request.user)
    form = AdministratorForm(request.POST or None)
    if form.is_valid():
        user = form.cleaned_data["username"]
        User.objects.filter(pk=user.pk).update(is_staff=True)
        logger.info("User %d made user %d an administrator", request.user.pk, user.pk)
        messages.success(request, f"{user} is an administrator.")
        return redirect("administration")
    context = {
        "down": services_down(),
        "notices": Runners().notices,
        "runners": status.runners(),
        "estimate": class_estimate(request.GET.dict()),
        "queues": status.queues(),
        "faults": status.faults(),
        "error_days": status.ERROR_DAYS,
        "max_errors": status.MAX_ERRORS,
        "keep_days": settings.LAB_KEEP_EVENTS_DAYS,
        "administrators": User.objects.filter(is_staff=True).order_by("username"),
        "switched_off": User.objects.filter(is_active=False).order_by("username"),
        "form": form,
    }
    return render(request, "operations/page.html", context)


@require_POST
@transaction.atomic
def remove_administrator(request: SignedInRequest, pk: int) -> HttpResponse:
    """No one can remove themselves, and removals take turns, so there is always one left."""
    check_is_administrator(request.user)
    administrators = User.objects.filter(is_staff=True).order_by("pk")
    in_turn = list(administrators.filter(is_active=True).select_for_update())
    if pk == request.user.pk:
        messages.error(request, "Another administrator has to remove you.")
    elif request.user in in_turn and administrators.filter(pk=pk).update(is_staff=False):
        logger.info("User %d removed the administrator %d", request.user.pk, pk)
        messages.success(request, "They are no longer an administrator.")
    return redirect("administration")
