"""Settings, the stores and services that the environment names, logging, and Celery."""
