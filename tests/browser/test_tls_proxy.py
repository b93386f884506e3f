"""The manual's own nginx configuration, on loopback, in front of the real web process."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

from labapp.cli import packages
from labapp.cli.site.address import Address
from labapp.cli.site.programs import DATABASE_SET_UP, DJANGO_ENVIRONMENT, web_server
from tests.browser import steps
from tests.environment import BUILDS_DIR
from tests.live import CHECKOUT, ENDING_WITH_PARENT, free_port, is_listening, wait_for

TEMPORARY_FILES = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
PASSWORDS = {"instructor": "the-instructors-own", "student": "the-students-own"}
A_WAITING_RUN = """
from sandboxes.catalogue import TASKS
student = User.objects.get(username="student")
launch = Launch.objects.create(owner=student, title="Hello", tasks={"hello": TASKS["hello"].model_dump(mode="json")})
launch.runs.create(owner=student, task_name="hello", provider="docker", posture_name="open", posture_values={})
"""


@pytest.fixture
def nginx(lab_data_dir):
    """Unpacked if it is not installed, so that no service starts."""
    unpacked = BUILDS_DIR / "nginx"
    if installed := packages.find_program("nginx"):
        return installed
    assert unpacked.exists() or packages.unpack("nginx", unpacked)
    return unpacked / "usr/sbin/nginx"


@contextmanager
def proxy(nginx, folder, port, site_port):
    server = re.search(r"```nginx\n(.*?)```", (CHECKOUT / "docs/administration.md").read_text(), re.DOTALL)[1]
    own = {"listen 443": f"listen 127.0.0.1:{port}", ":8000": f":{site_port}", "lab.example.edu": "localhost"}
    for theirs, ours in (own | {"/etc/ssl/lab": str(folder), "/var/log/nginx": str(folder)}).items():
        assert theirs in server
        server = server.replace(theirs, ours)
    paths = "".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY_FILES)
    main = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths} {server} }}")
    certificate = ("-subj", "/CN=localhost", "-keyout", folder / "key.pem", "-out", folder / "fullchain.pem")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *certificate], check=True)
    with subprocess.Popen([*ENDING_WITH_PARENT, nginx, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(lambda: is_listening(port), "nginx")
            yield
        finally:
            process.terminate()


@contextmanager
def web_process(folder, port, settings):
    (folder / "web").mkdir()
    environment = os.environ | DJANGO_ENVIRONMENT | settings | {"LAB_DATA_DIR": str(folder)}
    subprocess.run(DATABASE_SET_UP, input=json.dumps(PASSWORDS), text=True, env=environment, check=True)
    subprocess.run([sys.executable, "-m", "django", "shell", "-c", A_WAITING_RUN], env=environment, check=True)
    command = [*ENDING_WITH_PARENT, *web_server(Address("127.0.0.1", port))]
    with (folder / "web.log").open("w") as log, subprocess.Popen(command, env=environment, stderr=log) as process:
        try:
            wait_for(lambda: is_listening(port), "the web process")
            yield
        finally:
            process.terminate()


@pytest.fixture
def issuer():
    with run_server_in_thread() as university:
        yield f"http://127.0.0.1:{university.server_port}"


@pytest.mark.slow
def test_the_site_works_behind_the_manuals_proxy(nginx, issuer, redis_url, new_context, tmp_path):
    port, site_port = free_port(), free_port()
    url = f"https://localhost:{port}"
    sign_in = {"LAB_OIDC_ISSUER": issuer, "LAB_OIDC_CLIENT_ID": "lab", "LAB_OIDC_CLIENT_SECRET": "the-secret"}
    with (
        web_process(
            tmp_path, site_port, sign_in | {"LAB_PUBLIC_URL": url, "LAB_REDIS_URL": redis_url, "no_proxy": "*"}
        ),
        proxy(nginx, tmp_path, port, site_port),
        new_context(base_url=url, ignore_https_errors=True) as context,
    ):
        # The mock's page names a style sheet on the internet.
        context.route(lambda address: not address.startswith((url, issuer)), lambda route: route.abort())
        page = context.new_page()
        assert "max-age" in page.goto("/").headers["strict-transport-security"]
        page.get_by_role("button", name="Continue with").click()
        page.wait_for_url(f"{issuer}/**")

        steps.sign_in(page, "student", PASSWORDS["student"])
        assert {cookie["secure"] for cookie in context.cookies(url)} == {True}
        with page.expect_websocket() as socket:
            page.goto("/runs/1/")
        assert socket.value.url.startswith(f"wss://localhost:{port}/")
        other = context.new_page()
        other.goto("/runs/1/")
        steps.cancel(other)
        expect(page.locator('#events [data-kind="finished"]')).to_be_attached()

        assert context.request.get(f"http://127.0.0.1:{site_port}/healthz", max_redirects=0).text() == "ok\n"
    assert "INFO" in {json.loads(line)["level"] for line in (tmp_path / "web.log").read_text().splitlines()}
