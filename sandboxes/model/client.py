"""Calls the model, for all of a runner's runs. The maker's client does the retrying."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from pydantic import ValidationError

from sandboxes.model.chat import Json, ModelError, NoToolsError, Question, Reply, TooLongError
from sandboxes.model.local.server import SERVED_AS, LocalServer
from sandboxes.model.settings import KEY_SETTING, ModelSettings
from sandboxes.policy import ceilings
from sandboxes.runtime import Runtime

if TYPE_CHECKING:
    import openai

RETRIES = 2
CALL_WAIT_S = 120
MAX_REPLY_BYTES = 256 * 1024
MAX_CAUSE_CHARS = 200
_TOO_LONG = re.compile(r"context.(length|size|window)", re.IGNORECASE)
_REFUSALS = {
    401: f"refused the key. An administrator can check {KEY_SETTING}",
    403: f"refused the key. An administrator can check {KEY_SETTING}",
    404: "has no such model or address. An administrator can check LAB_MODEL_NAME and LAB_MODEL_URL",
    429: f"is limiting the rate of calls, and still was after {RETRIES + 1} tries",
}


class Model:
    """Servers differ in what they take. It learns that from their refusals, and remembers."""

    def __init__(self, settings: ModelSettings, local: LocalServer | None = None, wait_s: float = CALL_WAIT_S) -> None:
        self.settings, self.local = settings, local
        self.has_tools, self.has_temperature = settings.tries_tools, True
        self._length_key = "max_tokens"  # Ollama knows only this one, and OpenAI's newer models only the other.
        self._wait_s = wait_s
        self._calls = asyncio.Semaphore(settings.calls_at_once)

    async def ask(self, question: Question) -> Reply:
        """Raises ModelError, NoToolsError or TooLongError."""
        import httpx2
        import openai  # It takes a second, which a lab with no model need not pay.

        async with self._calls:
            while True:
                body = self._body(question)
                try:
                    return _read(await self._post(body))
                except openai.APIStatusError as error:
                    self._learn_from(error, body)
                except (openai.APITimeoutError, httpx2.TimeoutException):
                    cause = f"did not answer in {self._wait_s:g} s, in {RETRIES + 1} tries"
                    raise ModelError(f"The model's server {cause}.") from None
                except (openai.APIError, httpx2.HTTPError):
                    raise ModelError(f"The model's server could not be reached, in {RETRIES + 1} tries.") from None

    def _body(self, question: Question) -> Json:
        held = {"type": "json_schema", "json_schema": {"name": "reply", "schema": question.schema}}
        body = {
            "model": SERVED_AS if self.local else self.settings.name,
            "messages": question.messages,
            self._length_key: ceilings.MODEL_REPLY_TOKENS,
            "temperature": question.temperature if self.has_temperature else None,
            "tools": question.tools,
            "response_format": question.schema and held,
        }
        return {key: value for key, value in body.items() if value is not None}

    async def _post(self, body: Json) -> bytes:
        import openai

        url = await self.local.url() if self.local else self.settings.url
        # A redirect would take the conversation to an address that no administrator chose.
        http = openai.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not self.local)
        key, content = self.settings.key or "none", bytearray()
        async with (
            openai.AsyncOpenAI(
                base_url=url, api_key=key, http_client=http, timeout=self._wait_s, max_retries=RETRIES
            ) as client,
            client.chat.completions.with_streaming_response.create(**body) as response,
        ):
            async for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise ModelError(f"The model's server sent over {MAX_REPLY_BYTES // 1024} KB in one answer.")
        return bytes(content)

    def _learn_from(self, error: "openai.APIStatusError", body: Json) -> None:
        """Returns only if the same question can now be put in another way."""
        status, said = error.status_code, error.message
        if status in _REFUSALS:  # Its own words are left out, since they may quote a part of the key.
            raise ModelError(f"The model's server {_REFUSALS[status]}.") from None
        if _TOO_LONG.search(said):
            raise TooLongError from None
        if "max_tokens" in body and "max_completion_tokens" in said:
            self._length_key = "max_completion_tokens"
        elif "temperature" in body and "temperature" in said:
            self.has_temperature = False
        elif "tools" in body and re.search(r"support tools|tool.choice|tools param", said):
            self.has_tools = False
            raise NoToolsError from None
        else:
            cause = (said.replace(self.settings.key, "…") if self.settings.key else said)[:MAX_CAUSE_CHARS]
            raise ModelError(f"The model's server answered with status {status}: {cause}") from None


def _read(content: bytes) -> Reply:
    try:
        return Reply.model_validate_json(content)
    except ValidationError as error:
        lacks_usage = all(detail["loc"][:1] == ("usage",) for detail in error.errors())
        cause = "does not say how many tokens it used" if lacks_usage else "did not answer as the chat API does"
        raise ModelError(f"The model's server {cause}.") from None


@asynccontextmanager
async def open_model(runtime: Runtime, settings: ModelSettings | None) -> AsyncIterator[Model | None]:
    """Nothing is fetched or started until it is needed."""
    if not settings or settings.url:
        yield Model(settings) if settings else None
        return
    async with aclosing(LocalServer(runtime, settings)) as local:
        yield Model(settings, local)
