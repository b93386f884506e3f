"""Secrets that a person may have to type from a projector or from paper."""

import hashlib
import re
import secrets
import textwrap

# Without the letters and digits that are mistaken for one another. Each carries almost 5 bits.
ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def new_code(length: int) -> str:
    return as_written("".join(secrets.choice(ALPHABET) for _ in range(length)))


def as_written(typed: str) -> str:
    """In groups of four, whatever its case, spaces and dashes."""
    return "-".join(textwrap.wrap(re.sub("[^a-z0-9]", "", typed.lower()), 4))


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
