"""Messages on the channel layer. Each tells of something that is stored already, so a lost one is only late."""

import logging
from collections.abc import Sequence
from typing import Any

from channels.layers import get_channel_layer
from redis import RedisError

from labapp.runs.models import StoredEvent

logger = logging.getLogger(__name__)


def run_group(run_id: int) -> str:
    return f"run.{run_id}"


def runner_group(runner: str) -> str:
    return f"runner.{runner}"


async def announce_events(events: Sequence[StoredEvent], *, are_last: bool) -> None:
    """`events` are of one run, and consecutive."""
    first = events[0]
    lines = [event.line for event in events]
    message = {"type": "run.events", "run": first.run_id, "first_seq": first.seq, "lines": lines, "last": are_last}
    await _send(run_group(first.run_id), message)


async def announce_cancel(runner: str, run_id: int) -> None:
    await _send(runner_group(runner), {"type": "run.cancel", "run": run_id})


async def _send(group: str, message: dict[str, Any]) -> None:
    try:
        await get_channel_layer().group_send(group, message)
    except RedisError as error:
        logger.warning("Could not announce to %s: %s", group, error)
