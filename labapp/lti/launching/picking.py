"""The answer to a platform that asked which lab a new link should open."""

from django.core.cache import cache
from django.http import HttpRequest
from django.urls import reverse
from pylti1p3.deep_link import DeepLink
from pylti1p3.deep_link_resource import DeepLinkResource
from pylti1p3.lineitem import LineItem

from labapp.accounts.codes import digest_of
from labapp.accounts.links import full_url
from labapp.coursework.models import Assignment
from labapp.lti.calling import registration_of
from labapp.lti.launching.arrival import Arrival

ANSWER_LIFE_S = 600  # As long as its signature's.


class _InNewWindow(DeepLinkResource):
    def to_dict(self) -> dict[str, object]:
        return super().to_dict() | {"window": {"targetName": "_blank"}}


def answer_for(request: HttpRequest, arrival: Arrival, assignment: Assignment) -> dict[str, str]:
    """The address and the token of the form that takes the choice back."""
    asked = arrival.message.picking
    assert asked
    link = _InNewWindow().set_title(assignment.title).set_url(full_url(request, reverse("lti-launch")))
    link.set_custom_params({"assignment": str(assignment.lineage), "lab": assignment.lab_name})
    if points := round(assignment.lab.points, 2):
        link.set_lineitem(LineItem().set_score_maximum(points).set_label(assignment.title))
    signer = DeepLink(registration_of(arrival.platform), arrival.message.deployment_id, {"data": asked.data})
    return {"url": asked.deep_link_return_url, "token": signer.get_response_jwt([link])}


def leave_for_frame(frame: str, answer: dict[str, str]) -> None:
    """A platform takes the answer only from the frame that it opened, which asks for it by its mark."""
    cache.set(_name(frame), answer, ANSWER_LIFE_S)


def left_for_frame(frame: str) -> dict[str, str] | None:
    answer: dict[str, str] | None = cache.get(_name(frame))
    return answer


def _name(frame: str) -> str:
    return f"lti.answer.{digest_of(frame)}"
