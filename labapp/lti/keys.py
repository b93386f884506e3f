"""The key with which the lab signs what it sends to platforms."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pylti1p3.dynamic_registration import generate_key_pair
from pylti1p3.registration import Registration

from labapp.lti.models import SigningKey

KEY_BITS = 2048
RETIREMENT = timedelta(minutes=15)  # Nothing that the lab signs is valid for as long.


def current_key() -> SigningKey:
    return SigningKey.objects.filter(retired_at=None).first() or _first_key()


@transaction.atomic
def _first_key() -> SigningKey:
    return SigningKey.objects.filter(retired_at=None).first() or rotate_key()


@transaction.atomic
def rotate_key() -> SigningKey:
    """The old one signs no more, and stays published until what it signed has expired."""
    SigningKey.objects.filter(retired_at__lt=timezone.now() - RETIREMENT).delete()
    SigningKey.objects.filter(retired_at=None).update(retired_at=timezone.now(), private_pem="")
    private_pem, public_pem = generate_key_pair(KEY_BITS)
    return SigningKey.objects.create(private_pem=private_pem, public_pem=public_pem)


def published_keys() -> list[Mapping[str, Any]]:
    keys = SigningKey.objects.filter(Q(pk=current_key().pk) | Q(retired_at__gt=timezone.now() - RETIREMENT))
    return [Registration.get_jwk(key.public_pem) for key in keys.order_by("-pk")]
