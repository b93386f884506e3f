"""Tasks, probes and their pure judges."""

from sandboxes.catalogue.probe import VECTORS
from sandboxes.catalogue.probes import PROBES
from sandboxes.catalogue.tasks import TASKS, find_task

__all__ = ["PROBES", "TASKS", "VECTORS", "find_task"]
