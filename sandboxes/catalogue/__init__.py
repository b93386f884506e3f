"""The shipped scenarios and probes."""

from sandboxes.catalogue.model_tasks import MODEL_TASKS
from sandboxes.catalogue.origins import find_task, is_shipped, todays_version
from sandboxes.catalogue.probes import PROBES
from sandboxes.catalogue.tasks import TASKS

__all__ = ["MODEL_TASKS", "PROBES", "TASKS", "find_task", "is_shipped", "todays_version"]
