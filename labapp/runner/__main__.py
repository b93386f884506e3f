"""`python -m labapp.runner`: serves jobs until SIGTERM or SIGINT."""

import asyncio
import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "labapp.config.settings"
django.setup()

from labapp.runner.service import serve  # noqa: E402 (it imports models)

asyncio.run(serve())
