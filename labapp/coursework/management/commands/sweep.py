import logging
import time

from django.core.management.base import BaseCommand
from django.db import DatabaseError, close_old_connections
from kombu.exceptions import OperationalError
from redis import RedisError

from labapp.coursework.grading import grade_finished
from labapp.coursework.models import Attempt
from labapp.runs.sweep import sweep

logger = logging.getLogger(__name__)

INTERVAL_S = 5


class Command(BaseCommand):
    help = "Grades finished runs, sends lost jobs again and ends runs whose runner has died, until it is stopped."
    requires_system_checks = ()

    def handle(self, *args: object, **options: object) -> None:
        while True:
            try:
                grade_finished(Attempt.objects.all())
                sweep()
            except (DatabaseError, OperationalError, RedisError) as error:
                logger.warning("The sweep will try again: %s", error)
            close_old_connections()
            time.sleep(INTERVAL_S)
