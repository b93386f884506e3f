"""Runs the chores and their schedule. Several copies are safe, since every chore can be done twice."""

import os

import django
from celery import beat

os.environ["DJANGO_SETTINGS_MODULE"] = "labapp.config.settings"
django.setup()

from labapp.config.celery import app  # noqa: E402
from labapp.worker import tasks  # noqa: E402

app.conf.beat_schedule = tasks.SCHEDULE
# As a thread, since a forked scheduler would outlive a worker that was killed.
beat.EmbeddedService(app, thread=True, scheduler_cls=beat.Scheduler).start()
app.WorkController(
    pool_cls="solo", queues=[tasks.QUEUE], without_gossip=True, without_mingle=True, without_heartbeat=True
).start()
