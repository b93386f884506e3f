"""Sends runs to the runners, by the job's name."""

import logging
from collections.abc import Sequence

from kombu.exceptions import OperationalError
from redis import RedisError

from labapp.config.celery import PLAY_JOB, app, own_queue, queue_of
from labapp.runs.models import Run

logger = logging.getLogger(__name__)


def send(runs: Sequence[Run]) -> None:
    """The database is the record, so a job that cannot be sent now is left to the sweep."""
    try:
        for run in runs:
            queue = own_queue(run.runner) if run.runner else queue_of(run.provider)
            app.send_task(PLAY_JOB, [run.pk], queue=queue, retry=False)
    except (OperationalError, RedisError) as error:
        logger.warning("Could not send a job; the sweep will: %s", error)


def waiting(provider: str) -> int:
    """How many jobs Redis holds for this provider."""
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        return int(connection.default_channel.queue_declare(queue_of(provider)).message_count)
