"""Each kind of reply and failure, from a stand-in for the model's server."""

import asyncio

import pytest

from sandboxes.model.chat import ModelError, NoToolsError, Question, TooLongError
from sandboxes.model.client import RETRIES, Model
from sandboxes.model.session import ModelSession, TokensSpentError
from sandboxes.model.settings import ModelSettings
from sandboxes.policy import ceilings
from sandboxes.report import Progress
from tests.live import free_port, wait_for
from tests.model_stand_in import KEY, NAME, TOKENS, StandIn, refusal, reply

HELLO = Question([{"role": "user", "content": "Hello"}], 0.7)


async def test_a_question_goes_with_the_name_the_key_and_a_limit(stand_in):
    stand_in.answer = lambda request: reply("Hi")
    answer = await stand_in.model().ask(HELLO)
    assert (answer.message.content, answer.usage.total_tokens, stand_in.keys) == ("Hi", TOKENS, {f"Bearer {KEY}"})
    asked = {"model": NAME, "messages": HELLO.messages, "temperature": 0.7, "max_tokens": ceilings.MODEL_REPLY_TOKENS}
    assert stand_in.requests == [asked]


@pytest.mark.parametrize(
    ("answer", "cause", "tries"),
    [
        (refusal(401, f"{KEY[:12]}... is wrong"), "refused the key", 1),
        (refusal(404), "no such model", 1),
        (refusal(429), "limiting the rate", RETRIES + 1),
        (refusal(500, f"Out of memory for {KEY}"), "status 500: .*Out of memory", RETRIES + 1),
        ((200, b"<html>Sign in</html>"), "did not answer as the chat API does", 1),
        ((200, {"choices": []}), "did not answer as the chat API does", 1),
        ((200, {"choices": [{"message": {"content": "Hi"}}]}), "how many tokens", 1),
        (reply("x" * 300_000), "over 256 KB", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_failure_names_its_cause_and_never_the_key(stand_in, answer, cause, tries):
    stand_in.answer = lambda request: answer
    with pytest.raises(ModelError, match=cause) as caught:
        await stand_in.model().ask(HELLO)
    assert KEY[:12] not in str(caught.value)
    assert len(stand_in.requests) == tries


async def test_a_passing_failure_is_tried_again(stand_in):
    stand_in.answer = lambda request: refusal(429) if len(stand_in.requests) == 1 else reply("Hi")
    assert (await stand_in.model().ask(HELLO)).message.content == "Hi"


async def test_a_server_that_is_down_or_slow(stand_in):
    with pytest.raises(ModelError, match="could not be reached"):
        await Model(ModelSettings(NAME, f"http://127.0.0.1:{free_port()}/v1")).ask(HELLO)
    stand_in.hold(lambda request: reply("Too late"))
    with pytest.raises(ModelError, match=r"did not answer in 0\.1 s"):
        await stand_in.model(wait_s=0.1).ask(HELLO)


async def test_a_redirect_is_not_followed(stand_in):
    with StandIn() as elsewhere:
        stand_in.answer = lambda request: (307, {}, {"location": f"{elsewhere.url}/chat/completions"})
        with pytest.raises(ModelError, match="status 307"):
            await stand_in.model().ask(HELLO)
    assert (len(stand_in.requests), elsewhere.requests) == (1, [])


async def test_it_learns_what_the_server_takes(stand_in):
    def answer(request):
        if "max_tokens" in request:
            return refusal(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return refusal(400, "Unsupported value: 'temperature' does not support 0.7 with this model.")
        return refusal(400, "lab does not support tools") if "tools" in request else reply("Hi")

    stand_in.answer, model = answer, stand_in.model()
    with pytest.raises(NoToolsError):
        await model.ask(Question(HELLO.messages, 0.7, tools=[{"type": "function"}]))
    await model.ask(HELLO)
    assert (model.has_tools, model.has_temperature, len(stand_in.requests)) == (False, False, 4)


async def test_a_long_conversation_is_no_fault_of_the_server(stand_in):
    stand_in.answer = lambda request: refusal(400, "This model's maximum context length is 4096 tokens.")
    with pytest.raises(TooLongError):
        await stand_in.model().ask(HELLO)


async def test_calls_at_once_are_bounded(stand_in):
    stand_in.hold(lambda request: reply("Hi"))
    model = stand_in.model(calls_at_once=2)
    calls = [asyncio.create_task(model.ask(HELLO)) for _ in range(5)]
    await asyncio.to_thread(wait_for, lambda: len(stand_in.requests) >= 2, "two calls")
    assert not (await asyncio.wait(calls, timeout=0.3))[0]
    assert len(stand_in.requests) == 2
    stand_in.released.set()
    assert len(await asyncio.gather(*calls)) == len(stand_in.requests) == 5


@pytest.mark.parametrize(("tokens_left", "calls", "outcome"), [(150, 2, "cancelled"), (None, 3, "killed")])
async def test_a_runs_tokens_are_bounded(stand_in, monkeypatch, tokens_left, calls, outcome):
    monkeypatch.setattr(ceilings, "MODEL_RUN_TOKENS", 3 * TOKENS)
    stand_in.answer = lambda request: reply("Hi")
    session = ModelSession(stand_in.model(), progress := Progress(), 0.7, tokens_left)
    for _ in range(calls):
        await session.ask(HELLO)
    with pytest.raises(TokensSpentError) as caught:
        await session.ask(HELLO)
    assert (caught.value.outcome, progress.model.tokens, progress.model.calls) == (outcome, calls * TOKENS, calls)


async def test_a_runs_waiting_is_bounded(stand_in, monkeypatch):
    monkeypatch.setattr(ceilings, "MODEL_WAIT_S", 0.2)
    stand_in.hold(lambda request: reply("Too late"))
    with pytest.raises(ModelError, match="too slow"):
        await ModelSession(stand_in.model(), Progress(), 0.7, None).ask(HELLO)
