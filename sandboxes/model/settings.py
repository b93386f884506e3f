"""The model that the administrator has named, read from the runner's environment and from nowhere else."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from sandboxes.policy.posture import InputError

KEY_SETTING = "LAB_MODEL_KEY"
DEFAULT_LOCAL_NAME = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MAX_NAME_CHARS = 200
MAX_CALLS = 64
# A local model has one machine's processors, and a second call would only halve its speed.
LOCAL_CALLS, REMOTE_CALLS = 1, 4


@dataclass(frozen=True)
class ModelSettings:
    name: str
    url: str = ""  # Empty for the local model.
    key: str = field(default="", repr=False)
    calls_at_once: int = REMOTE_CALLS
    folder: Path | None = None  # Of a local model that is not fetched.
    tries_tools: bool = True


def read_model_settings() -> ModelSettings | None:
    """Returns None if no model is set up. Raises InputError, which names the variable."""
    kind, url, name, key = (_text(f"LAB_MODEL{part}") for part in ("", "_URL", "_NAME", "_KEY"))
    if not (kind or url or name or key):
        return None
    if len(name) > MAX_NAME_CHARS or not name.isprintable():
        raise InputError({"LAB_MODEL_NAME": f"should be one line of up to {MAX_NAME_CHARS} characters"})
    if kind:
        return _local(kind, url, name)
    if not name or not url:
        missing = "LAB_MODEL_NAME" if url else "LAB_MODEL_URL"
        raise InputError({missing: "is missing; give both LAB_MODEL_URL and LAB_MODEL_NAME, or LAB_MODEL=local"})
    if not re.fullmatch(r"[!-~]{0,4096}", key):
        raise InputError({KEY_SETTING: "should be the key alone, with no spaces"})
    return ModelSettings(name, _checked_url(url), key, _calls(REMOTE_CALLS), tries_tools=_tries_tools())


def _local(kind: str, url: str, name: str) -> ModelSettings:
    if kind.lower() != "local":
        raise InputError({"LAB_MODEL": "can only be local; name another model in LAB_MODEL_NAME"})
    if url:
        raise InputError({"LAB_MODEL_URL": "cannot be given with LAB_MODEL=local"})
    folder = Path(name).expanduser().resolve() if name and os.path.isdir(os.path.expanduser(name)) else None
    if name and not folder and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise InputError({"LAB_MODEL_NAME": f"is neither a folder nor a name on the hub, such as {DEFAULT_LOCAL_NAME}"})
    shown = folder.name if folder else name or DEFAULT_LOCAL_NAME
    return ModelSettings(shown, calls_at_once=_calls(LOCAL_CALLS), folder=folder, tries_tools=_tries_tools())


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or "@" in parts.netloc or parts.query:
        reason = f"should be like http://127.0.0.1:11434/v1, with no password or query; a key goes in {KEY_SETTING}"
        raise InputError({"LAB_MODEL_URL": reason})
    base = url.rstrip("/").removesuffix("/chat/completions")
    return base if parts.path.strip("/") else f"{base}/v1"


def _calls(default: int) -> int:
    text = _text("LAB_MODEL_CALLS") or str(default)
    if not (re.fullmatch(r"[0-9]{1,3}", text) and 1 <= int(text) <= MAX_CALLS):
        raise InputError({"LAB_MODEL_CALLS": f"should be a whole number from 1 to {MAX_CALLS}"})
    return int(text)


def _tries_tools() -> bool:
    if (text := _text("LAB_MODEL_REPLIES").lower() or "tools") not in ("tools", "schema"):
        raise InputError({"LAB_MODEL_REPLIES": "should be tools or schema"})
    return text == "tools"


def _text(variable: str) -> str:
    return os.environ.get(variable, "").strip()
