import logging
import time

from django.core.management.base import BaseCommand
from django.db import Error, close_old_connections
from kombu.exceptions import OperationalError
from redis import RedisError

from labapp.coursework.grading import grade_finished
from labapp.coursework.models import Attempt
from labapp.coursework.retention import Pruner
from labapp.runs.scheduling.sweep import sweep
from labapp.submissions.models import forget_old_submissions

logger = logging.getLogger(__name__)

INTERVAL_S = 5


def _grade() -> None:
    grade_finished(Attempt.objects.all())


CHORES = (sweep, _grade, Pruner().prune_batch, forget_old_submissions)


def do_chores() -> None:
    """One that fails holds up no other."""
    for chore in CHORES:
        try:
            chore()
        except (Error, OperationalError, RedisError) as error:
            logger.warning("The sweep will try again: %s", error)
        except Exception:
            logger.exception("A chore of the sweep failed")
        close_old_connections()


class Command(BaseCommand):
    help = "Grades finished runs, sends lost jobs again and ends runs whose runner has died, until it is stopped."
    requires_system_checks = ()

    def handle(self, *args: object, **options: object) -> None:
        while True:
            do_chores()
            time.sleep(INTERVAL_S)
