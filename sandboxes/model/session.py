"""One run's use of the model, by its agent and its judge together: the tokens and the waiting, each bounded."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sandboxes.model.chat import ModelError, Question, Reply
from sandboxes.model.client import Model
from sandboxes.policy import ceilings
from sandboxes.report import ModelUse, Outcome, Progress


class TokensSpentError(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class ModelSession:
    def __init__(self, model: Model, progress: Progress, temperature: float | None, tokens_left: int | None) -> None:
        """`temperature` is the agent's, if a model is the agent. `tokens_left` is what its owner's quota leaves."""
        self.model = model
        self._progress, self._temperature, self._tokens_left = progress, temperature, tokens_left
        self._tokens = self._calls = self._open_calls = 0
        self._earlier_wait_s = self._waiting_since = 0.0
        self._note_use()

    @property
    def waited_s(self) -> float:
        """For how long any call has been open. It counts against none of the posture's or the lab's other times."""
        return self._earlier_wait_s + (time.monotonic() - self._waiting_since if self._open_calls else 0)

    async def ask(self, question: Question) -> Reply:
        """Raises TokensSpentError, and all that Model.ask does. A call's tokens are known only once it is made."""
        if self._tokens >= ceilings.MODEL_RUN_TOKENS:
            raise TokensSpentError(
                "killed", f"It used the lab's limit of {ceilings.MODEL_RUN_TOKENS:,} tokens for a run."
            )
        if self._tokens_left is not None and self._tokens >= self._tokens_left:
            raise TokensSpentError("cancelled", "The lab stopped it. Your quota of model tokens for today is spent.")
        try:
            with self._waiting():
                async with asyncio.timeout(ceilings.MODEL_WAIT_S - self.waited_s):
                    reply = await self.model.ask(question)
            self._tokens += reply.usage.total_tokens
            self._calls += 1
            return reply
        except TimeoutError:
            raise ModelError(
                f"The model is too slow: this run waited {ceilings.MODEL_WAIT_S} s for it in all."
            ) from None
        finally:
            self._note_use()

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._earlier_wait_s, self._waiting_since = self.waited_s, time.monotonic()
        self._open_calls += 1
        try:
            yield
        finally:
            self._earlier_wait_s, self._waiting_since = self.waited_s, time.monotonic()
            self._open_calls -= 1

    def _note_use(self) -> None:
        model, is_agent = self.model, self._temperature is not None
        self._progress.model = ModelUse(
            name=model.settings.name,
            temperature=(self._temperature or 0) if model.has_temperature else None,
            replies="tools" if is_agent and model.has_tools else "schema",
            calls=self._calls,
            tokens=self._tokens,
            waited_s=round(self.waited_s, 2),
        )
