from django.conf import settings
from django.http import HttpRequest

from sandboxes.policy.invocation import lab_name


def ways_in(request: HttpRequest) -> dict[str, object]:
    university = settings.LAB_UNIVERSITY
    name = university.name if university else ""
    return {"university": name, "has_mail": settings.LAB_HAS_MAIL, "lab_command": lab_name()}
