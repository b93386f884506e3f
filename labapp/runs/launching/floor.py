"""The custom-code floor: once others can reach the site, their code needs a boundary that is built for it."""

from django.conf import settings
from django.http import HttpRequest

from sandboxes.report import ProviderStatus

PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def came_through_proxy(request: HttpRequest) -> bool:
    return any(header in request.headers for header in PROXY_HEADERS)


def refusal(status: ProviderStatus, *, via_proxy: bool) -> str:
    """Why this provider may not take custom code, or nothing if it may."""
    if not status.takes_custom_code:  # No setting lifts this.
        return f"{status.title} never takes custom code, because it is as good as root on the machine."
    is_shared = settings.LAB_IS_SHARED or via_proxy
    if status.meets_custom_code_floor or not (is_shared and settings.LAB_CUSTOM_CODE_FLOOR):
        return ""
    return (
        f"{status.title} cannot take custom code here, because other people can reach this site. "
        "Choose gVisor, WebAssembly or a virtual machine."
    )
