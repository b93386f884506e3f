"""Reads whichever it is given: a posture's file, a `docker run` line or a Compose service."""

from sandboxes.policy.posture import InputError
from sandboxes.policy.posture_file import as_typed, load_posture, posture_text
from sandboxes.policy.setups import command_line, compose
from sandboxes.policy.setups.setup import Setup
from sandboxes.policy.setups.translation import translate


def read_setup(content: bytes | str, service: str = "") -> Setup:
    """A posture is tried first, since its patterns may hold the words `docker run`. Raises InputError."""
    text = as_typed(posture_text(content)).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return Setup(load_posture(text))
    except InputError:
        if compose.MENTION.search(text):
            return translate(compose.read_compose(text, service))
        if command_line.MENTION.search(text) and "denied_patterns" not in text:
            return translate(command_line.read_command_line(text))
        raise
