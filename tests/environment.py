"""A pytest plugin, loaded before Django's settings, that keeps the tests away from any real lab."""

import os
from pathlib import Path

import pytest

FOREIGN_PREFIXES = ("LAB_", "DATABASE_URL", "DJANGO_", "CELERY_", "DOCKER_", "SUDO_", "E2B_", "MODAL_")
# What `--check` hands back: the settings and keys of the providers that most machines cannot run.
PROVIDER_PREFIXES = ("LAB_CLOUD", "LAB_E2B_", "LAB_FIRECRACKER", "LAB_JAILER", "E2B_", "MODAL_")

_cache = Path("/var/cache") if os.geteuid() == 0 else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Kept between sessions, because the image and the WASM component are slow to build.
TESTS_DIR = _cache / "sandbox-lab" / "tests"
BUILDS_DIR = TESTS_DIR / "builds"
# Each worker has a lab of its own, so that a test can ask that nothing is left in it.
LAB_DATA_DIR = TESTS_DIR / f"lab-{os.environ.get('PYTEST_XDIST_WORKER', 'gw0')}"

WITHHELD = {name: value for name, value in os.environ.items() if name.startswith(PROVIDER_PREFIXES)}
for _name in [name for name in os.environ if name.startswith(FOREIGN_PREFIXES) and name != "LAB_VENV"]:
    del os.environ[_name]
os.environ["LAB_DATA_DIR"] = str(LAB_DATA_DIR)
os.environ["MODAL_CONFIG_PATH"] = str(TESTS_DIR / "no-modal.toml")  # Or the SDK reads keys from the home folder.
os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(TESTS_DIR / "hypothesis")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the tests that use the database, on PostgreSQL")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config):
    """Django's settings are read meanwhile. The server's address comes later, and no child inherits this one."""
    if early_config.known_args_namespace.postgres:
        os.environ["DATABASE_URL"] = "postgres://127.0.0.1:1/lab"
    try:
        return (yield)
    finally:
        os.environ.pop("DATABASE_URL", None)
