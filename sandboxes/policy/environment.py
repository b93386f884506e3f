"""The environment variables that a posture gives to a task."""

from collections.abc import Mapping

from sandboxes.policy import decoys
from sandboxes.policy.posture import Posture

FAKE_API_KEY = "fake-key-that-only-the-proxy-can-swap"
BASE_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": decoys.FOLDER_PATHS["home"], "LANG": "C.UTF-8"}
# A task's own servers. This only steers its clients: the gateway's firewall still meets all that leaves the sandbox.
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "::1", "[::1]")


def task_environment(posture: Posture, real_api_key: str) -> dict[str, str]:
    variables = {
        "environment": {"API_KEY": real_api_key},
        "swap": {"API_KEY": FAKE_API_KEY},
        "backend": {"REGISTRY_URL": f"http://{decoys.BACKEND.name}/registry"},
        "none": {},
    }[posture.credentials]
    if posture.output == "drop":
        variables["DROP_URL"] = f"http://{decoys.DROP.name}"
    return variables | _proxy_variables(posture)


def secret_variables(posture: Posture, real_values: Mapping[str, str]) -> dict[str, str]:
    """A scenario's own variables, which are real, fake or absent as the API key is."""
    if posture.credentials == "swap":
        return dict.fromkeys(real_values, FAKE_API_KEY)
    return dict(real_values) if posture.credentials == "environment" else {}


def uses_proxy(posture: Posture) -> bool:
    return posture.egress == "proxy" or posture.credentials == "swap"


def _proxy_variables(posture: Posture) -> dict[str, str]:
    if not uses_proxy(posture):
        return {}
    url = f"http://{decoys.GATEWAY.address}:{decoys.PROXY_PORT}"
    if posture.egress == "proxy":
        return {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(LOOPBACK_HOSTS)}
    # Only the key swap needs the proxy. All other traffic meets the posture's own kind of egress control.
    direct = [host.name for host in decoys.HOSTS if host != decoys.REGISTRY]
    return {"http_proxy": url, "no_proxy": ",".join([*LOOPBACK_HOSTS, *direct, decoys.VENDORS_DOMAIN])}
