"""The unprivileged Celery worker, which does the site's chores."""
