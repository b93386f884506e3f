from collections.abc import Sequence

from django.db import IntegrityError, transaction
from django.shortcuts import get_object_or_404

from labapp.accounts.models import User
from labapp.postures.models import MAX_NAME_CHARS, MAX_SAVED_POSTURES, SavedPosture
from sandboxes.policy.posture import InputError, Posture
from sandboxes.policy.presets import PRESETS
from sandboxes.policy.setups.setup import Unmodelled


def access_posture(user: User, pk: int) -> SavedPosture:
    """A posture is its owner's alone. To anyone else, instructors too, it does not exist."""
    return get_object_or_404(SavedPosture, pk=pk, owner=user)


def save_posture(
    owner: User, name: str, posture: Posture, pk: int | None = None, unmodelled: Sequence[Unmodelled] = ()
) -> SavedPosture:
    """Replaces the owner's posture `pk`, or adds one. Raises InputError, naming the field `name`."""
    name = _checked_name(name)
    try:
        with transaction.atomic():
            saved = SavedPosture(owner=owner) if pk is None else access_posture(owner, pk)
            if pk is None and owner.postures.count() >= MAX_SAVED_POSTURES:
                raise InputError({"name": f"you have {MAX_SAVED_POSTURES} postures, the limit; delete one first"})
            saved.name, saved.values = name, posture.model_dump(mode="json")
            saved.unmodelled = [each.model_dump() for each in unmodelled]
            saved.save()
    except IntegrityError:
        raise InputError({"name": f"you already have a posture called {name}; choose another name"}) from None
    return saved


def _checked_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not name:
        raise InputError({"name": "one is needed to save the posture"})
    if len(name) > MAX_NAME_CHARS:
        raise InputError({"name": f"it is over the limit of {MAX_NAME_CHARS} characters"})
    if not name.isprintable():
        raise InputError({"name": "it holds a character that cannot be shown"})
    if name.lower() in PRESETS:
        raise InputError({"name": f"{name} is a preset's name; choose another"})
    return name
