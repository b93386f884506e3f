from django.conf import settings
from django.http import HttpRequest


def ways_in(request: HttpRequest) -> dict[str, object]:
    university = settings.LAB_UNIVERSITY
    return {"university": university.name if university else "", "has_mail": settings.LAB_HAS_MAIL}
