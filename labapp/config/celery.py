"""The job queue. A job is a run's id as JSON, on the queue of the run's provider.

It only wakes a free slot, which then takes runs in the order of the line. Redis keeps no order between its queues.
The site's chores are in `labapp/worker/tasks.py`, on a queue that no runner reads.
"""

from celery import Celery
from django.conf import settings

PLAY_JOB = "play_run"

app = Celery("labapp", broker=settings.LAB_REDIS_URL, fixups=[])
app.conf.update(
    accept_content=["json"],
    task_ignore_result=True,
    # Together these mean that a runner takes a job only when it has a free slot.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    # A sender tries once, or each launch would hold a page's thread for 6 s while Redis is down.
    broker_transport_options={"socket_timeout": 15, "max_retries": 0},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    # Whoever can write to Redis could otherwise steer a process that is root.
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)


def own_queue(runner: str) -> str:
    """For the runs that measure one runner."""
    return f"runner.{runner}"


def queue_of(provider: str) -> str:
    return f"provider.{provider}"
