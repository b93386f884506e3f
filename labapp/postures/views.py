"""The Posture page. It is one form, so whichever button fails, all that was typed comes back."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import Http404, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods, require_POST
from pydantic import Field, TypeAdapter, ValidationError

from labapp.accounts.middleware import SignedInRequest
from labapp.postures.actions import access_posture, save_posture
from labapp.postures.draft import Draft
from labapp.postures.models import MAX_NAME_CHARS, SavedPosture
from labapp.postures.review import cautions, changes, command_lines, nearest_preset
from labapp.submissions.stale import VERSION_FIELD, StaleGuard, Stored
from sandboxes.policy import ceilings
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import InputError
from sandboxes.policy.posture_file import dump_posture, posture_text
from sandboxes.policy.presets import PRESETS, SUMMARIES
from sandboxes.policy.setups.reading import read_setup
from sandboxes.policy.setups.setup import BEYOND_FLAGS, MAX_FLAGS, Unmodelled

FIRST_PRESET = "defensive"
_NOTES = TypeAdapter(Annotated[tuple[Unmodelled, ...], Field(max_length=MAX_FLAGS)])


@dataclass(frozen=True)
class _Design:
    """What the form sent."""

    draft: Draft
    name: str
    source: str = ""  # The YAML that took the place of the controls, in words.
    unmodelled: tuple[Unmodelled, ...] = ()
    is_from_container: bool = False


@require_http_methods(["GET", "HEAD", "POST"])
def designer(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    saved = None if pk is None else access_posture(request.user, pk)
    if request.method == "POST":
        return _submit(request, saved)
    if saved:
        return _page(
            request, saved, Draft.of(saved.posture), name=saved.name, notes=_NOTES.validate_python(saved.unmodelled)
        )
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


def _submit(request: SignedInRequest, saved: SavedPosture | None) -> HttpResponse:
    """YAML that was chosen or pasted takes the place of the controls, whichever button was pressed."""
    actions = {"save": _save, "launch": _save, "copy": _save, "export": _export, "import": _import}
    if not (action := actions.get(request.POST.get("action", "save"))):
        return HttpResponseBadRequest(f"action: should be one of {', '.join(actions)}", content_type="text/plain")
    design = _Design(Draft.from_form(request.POST), request.POST.get("name", ""), "", _kept_notes(request))
    upload, text = request.FILES.get("file"), request.POST.get("yaml", "")
    if upload or text.strip() or action is _import:
        try:
            # A browser cannot choose a file again by itself, so a faulty one comes back as text, to be mended.
            # One byte past the limit is enough for the reader to refuse the file.
            text = posture_text(upload.read(ceilings.POSTURE_FILE_BYTES + 1) if upload else text)
            setup = read_setup(text)
        except InputError as error:
            return _page(request, saved, design.draft, status=400, yaml=text, file_problems=error.problems)
        file = PurePath(upload.name or "" if upload else "")
        source = file.name or f"the pasted {'container' if setup.is_from_container else 'YAML'}"
        name = design.name or file.stem[:MAX_NAME_CHARS] or "my container" * setup.is_from_container
        design = _Design(Draft.of(setup.posture), name, source, setup.unmodelled, setup.is_from_container)
    return action(request, saved, design)


def _kept_notes(request: SignedInRequest) -> tuple[Unmodelled, ...]:
    """They go round with the form, in a box that can be unticked."""
    try:
        return _NOTES.validate_json(request.POST.get("unmodelled", "[]"))
    except ValidationError:
        raise BadRequest("The notes on what is not modelled cannot be read.") from None


@transaction.atomic
def _save(request: SignedInRequest, saved: SavedPosture | None, design: _Design) -> HttpResponse:
    action = request.POST.get("action")
    replaced_pk = saved.pk if saved and action != "copy" else None
    if replaced_pk:
        saved = access_posture(request.user, replaced_pk)  # As it is within this transaction.
        typed = design.draft.typed | {"name": design.name}
        if (guard := StaleGuard(_stored(saved), request.POST, typed)).changes:
            typed |= guard.newer
            name = typed.pop("name")
            return _page(request, saved, Draft(typed), status=409, name=name, yaml="", guard=guard)
    if not (posture := design.draft.posture):
        return _page(request, saved, design.draft, status=400)
    try:
        result = save_posture(request.user, design.name, posture, replaced_pk, design.unmodelled)
    except InputError as error:
        refusal: dict[str, Any] = {"status": 400, "name_problem": error.problems["name"]}
        if design.source:
            return _import(request, saved, design, **refusal)
        return _page(request, saved, design.draft, **refusal)
    done = (
        f"Saved {result.name}, with every control as in {design.source}." if design.source else f"Saved {result.name}."
    )
    if action != "launch":
        messages.success(request, done)
        return redirect(result)
    preset = _compared_preset(design.draft, "" if design.source else request.POST.get("compare", ""))
    messages.success(request, f"{done} Pick a task and press Launch, to run it beside {preset}.")
    return redirect(reverse("new-launch", query=[("posture", preset), ("posture", result.offer_key)]))


def _stored(saved: SavedPosture) -> dict[str, Stored]:
    stored = {"name": Stored("Name", saved.name)}
    for key, value in Draft.of(saved.posture).typed.items():
        control = CONTROLS[key]
        stored[key] = Stored(control.title, value, control.choices[value] if control.kind == "choice" else "")
    return stored


def _export(request: SignedInRequest, saved: SavedPosture | None, design: _Design) -> HttpResponse:
    if not (posture := design.draft.posture):
        return _page(request, saved, design.draft, status=400)
    stem = slugify(design.name[:MAX_NAME_CHARS], allow_unicode=True) or "posture"
    headers = {"Content-Disposition": content_disposition_header(True, f"{stem}.yaml")}
    return HttpResponse(dump_posture(posture), content_type="application/yaml", headers=headers)


def _import(request: SignedInRequest, saved: SavedPosture | None, design: _Design, **shown: Any) -> HttpResponse:
    shown |= {"notes": design.unmodelled, "beyond_flags": BEYOND_FLAGS * design.is_from_container}
    return _page(request, saved, design.draft, name=design.name, yaml="", compare="", imported=True, **shown)


def _page(
    request: SignedInRequest, saved: SavedPosture | None, draft: Draft, status: int = 200, **shown: Any
) -> HttpResponse:
    shown = {key: request.POST.get(key, "") for key in ("name", "yaml", "compare")} | shown
    shown = {"notes": _kept_notes(request)} | shown
    # A page that tells of no newer save keeps the version that it was opened at.
    guard = StaleGuard(_stored(saved) if saved else {})
    guard.version = request.POST.get(VERSION_FIELD, guard.version)
    context = {
        "saved": saved,
        "guard": guard,
        "own_postures": request.user.postures.only("name", "owner"),
        "notes_json": _NOTES.dump_json(shown["notes"]).decode(),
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
