"""The Posture page. It is one form, so whichever button fails, all that was typed comes back."""

from pathlib import PurePath
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods, require_POST

from labapp.accounts.middleware import SignedInRequest
from labapp.postures.actions import access_posture, save_posture
from labapp.postures.draft import Draft
from labapp.postures.models import MAX_NAME_CHARS, SavedPosture
from labapp.postures.review import cautions, changes, command_lines, nearest_preset
from labapp.submissions.stale import VERSION_FIELD, StaleGuard, Stored
from sandboxes.policy import ceilings
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import InputError
from sandboxes.policy.posture_file import dump_posture, load_posture, posture_text
from sandboxes.policy.presets import PRESETS, SUMMARIES

FIRST_PRESET = "defensive"


@require_http_methods(["GET", "HEAD", "POST"])
def designer(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    saved = None if pk is None else access_posture(request.user, pk)
    if request.method == "POST":
        actions = {"save": _save, "launch": _save, "copy": _save, "export": _export, "import": _import}
        if not (action := actions.get(request.POST.get("action", "save"))):
            return HttpResponseBadRequest(f"action: should be one of {', '.join(actions)}", content_type="text/plain")
        return action(request, saved, Draft.from_form(request.POST))
    if saved:
        return _page(request, saved, Draft.of(saved.posture), name=saved.name)
    if (preset := request.GET.get("from", FIRST_PRESET)) not in PRESETS:
        raise Http404
    return _page(request, None, Draft.of(PRESETS[preset]), started_from=preset)


@require_POST
def preview(request: SignedInRequest) -> HttpResponse:
    draft = Draft.from_form(request.POST)
    return render(request, "postures/preview.html", _review(draft, request.POST.get("compare", "")))


@require_POST
def delete(request: SignedInRequest, pk: int) -> HttpResponse:
    saved = access_posture(request.user, pk)
    saved.delete()
    messages.success(request, f"Deleted {saved.name}. Runs that used it keep their own copy.")
    return redirect("postures")


@transaction.atomic
def _save(request: SignedInRequest, saved: SavedPosture | None, draft: Draft) -> HttpResponse:
    action = request.POST.get("action")
    replaced_pk = saved.pk if saved and action != "copy" else None
    if replaced_pk:
        saved = access_posture(request.user, replaced_pk)  # As it is within this transaction.
        typed = draft.typed | {"name": request.POST.get("name", "")}
        if (guard := StaleGuard(_stored(saved), request.POST, typed)).changes:
            typed |= guard.newer
            name = typed.pop("name")
            return _page(request, saved, Draft(typed), status=409, name=name, guard=guard)
    if not draft.posture:
        return _page(request, saved, draft, status=400)
    try:
        result = save_posture(request.user, request.POST.get("name", ""), draft.posture, replaced_pk)
    except InputError as error:
        return _page(request, saved, draft, status=400, name_problem=error.problems["name"])
    if action != "launch":
        messages.success(request, f"Saved {result.name}.")
        return redirect(result)
    preset = _compared_preset(draft, request.POST.get("compare", ""))
    messages.success(request, f"Saved {result.name}. Pick a task and press Launch, to run it beside {preset}.")
    return redirect(reverse("new-launch", query=[("posture", preset), ("posture", f"saved-{result.pk}")]))


def _stored(saved: SavedPosture) -> dict[str, Stored]:
    stored = {"name": Stored("Name", saved.name)}
    for key, value in Draft.of(saved.posture).typed.items():
        control = CONTROLS[key]
        stored[key] = Stored(control.title, value, control.choices[value] if control.kind == "choice" else "")
    return stored


def _export(request: SignedInRequest, saved: SavedPosture | None, draft: Draft) -> HttpResponse:
    if not draft.posture:
        return _page(request, saved, draft, status=400)
    stem = slugify(request.POST.get("name", "")[:MAX_NAME_CHARS], allow_unicode=True) or "posture"
    headers = {"Content-Disposition": content_disposition_header(True, f"{stem}.yaml")}
    return HttpResponse(dump_posture(draft.posture), content_type="application/yaml", headers=headers)


def _import(request: SignedInRequest, saved: SavedPosture | None, draft: Draft) -> HttpResponse:
    upload = request.FILES.get("file")
    # One byte past the limit is enough for the reader to refuse the file.
    content = upload.read(ceilings.POSTURE_FILE_BYTES + 1) if upload else request.POST.get("yaml", "")
    text = request.POST.get("yaml", "")
    try:
        # A browser cannot choose a file again by itself, so a faulty one comes back as text, to be mended.
        text = posture_text(content)
        posture = load_posture(text)
    except InputError as error:
        return _page(request, saved, draft, status=400, yaml=text, file_problems=error.problems)
    name = request.POST.get("name") or (PurePath(upload.name or "").stem[:MAX_NAME_CHARS] if upload else "")
    return _page(request, saved, Draft.of(posture), name=name, yaml="", compare="", imported=True)


def _page(
    request: SignedInRequest, saved: SavedPosture | None, draft: Draft, status: int = 200, **shown: Any
) -> HttpResponse:
    shown = {key: request.POST.get(key, "") for key in ("name", "yaml", "compare")} | shown
    # A page that tells of no newer save keeps the version that it was opened at.
    guard = StaleGuard(_stored(saved) if saved else {})
    guard.version = request.POST.get(VERSION_FIELD, guard.version)
    context = {
        "saved": saved,
        "guard": guard,
        "own_postures": request.user.postures.only("name", "owner"),
        "presets": SUMMARIES,
        "max_name_chars": MAX_NAME_CHARS,
        "max_file_kb": ceilings.POSTURE_FILE_BYTES // 1024,
    }
    return render(request, "postures/page.html", context | shown | _review(draft, shown["compare"]), status=status)


def _compared_preset(draft: Draft, chosen: str) -> str:
    if chosen in PRESETS:
        return chosen
    return nearest_preset(draft.posture) if draft.posture else FIRST_PRESET


def _review(draft: Draft, compare: str) -> dict[str, Any]:
    posture, fields, compare = draft.posture, draft.fields, _compared_preset(draft, compare)
    context = {"fields": fields, "compare": compare, "bad_fields": [field for field in fields if field.problem]}
    if not posture:
        return context
    return context | {
        "command": command_lines(PRESETS[compare], posture),
        "changes": changes(PRESETS[compare], posture),
        "cautions": cautions(posture),
    }
