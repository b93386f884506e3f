"""The caller's own postures."""

import json

from django.db.models import QuerySet
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from labapp.api.auth import ApiRequest
from labapp.api.values import Body, Id, Pages, answers
from labapp.postures.actions import access_posture, save_posture
from labapp.postures.models import SavedPosture
from sandboxes.policy import posture as policy
from sandboxes.policy.posture_file import load_posture
from sandboxes.policy.setups.setup import Unmodelled

router = Router(tags=["Postures"])


class NewPosture(Body):
    name: str = Field(examples=["tight"])
    values: dict[str, object] = Field(
        description="The keys of a posture file.", examples=[{"base": "defensive", "monitor": "kill"}]
    )

    @property
    def posture(self) -> policy.Posture:
        return load_posture(json.dumps(self.values, ensure_ascii=False))


class Posture(Schema):
    id: int
    name: str
    values: dict[str, object]
    unmodelled: list[Unmodelled]


@router.get("/postures", response=answers(list[Posture]))
@paginate(Pages)
def list_postures(request: ApiRequest) -> QuerySet[SavedPosture]:
    return request.auth.postures.order_by("pk")


@router.post("/postures", response=answers(Posture, 201))
def add_posture(request: ApiRequest, body: NewPosture) -> Status[SavedPosture]:
    return Status(201, save_posture(request.auth, body.name, body.posture))


@router.get("/postures/{posture_id}", response=answers(Posture))
def get_posture(request: ApiRequest, posture_id: Id) -> SavedPosture:
    return access_posture(request.auth, posture_id)


@router.put("/postures/{posture_id}", response=answers(Posture))
def replace_posture(request: ApiRequest, posture_id: Id, body: NewPosture) -> SavedPosture:
    return save_posture(request.auth, body.name, body.posture, posture_id)


@router.delete("/postures/{posture_id}", response=answers(None, 204))
def delete_posture(request: ApiRequest, posture_id: Id) -> Status[None]:
    access_posture(request.auth, posture_id).delete()
    return Status(204, None)
