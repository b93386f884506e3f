"""A pytest plugin, loaded before Django's settings, that keeps the tests away from any real lab."""

import os
from pathlib import Path

FOREIGN_PREFIXES = ("LAB_", "DATABASE_URL", "DJANGO_", "CELERY_", "DOCKER_", "SUDO_")

_cache = Path("/var/cache") if os.geteuid() == 0 else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Kept between sessions, because the image and the WASM component are slow to build.
TESTS_DIR = _cache / "sandbox-lab" / "tests"
LAB_DATA_DIR = TESTS_DIR / "lab"

for _name in [name for name in os.environ if name.startswith(FOREIGN_PREFIXES) and name != "LAB_VENV"]:
    del os.environ[_name]
os.environ["LAB_DATA_DIR"] = str(LAB_DATA_DIR)
os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(TESTS_DIR / "hypothesis")
