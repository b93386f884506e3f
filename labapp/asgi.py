"""The web process: pages and websockets."""

import os

from django.core.asgi import get_asgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "labapp.settings"
application = get_asgi_application()
