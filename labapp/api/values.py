"""What every route shares: ids, names, bodies, pages and refusals."""

import json
from typing import Annotated, Any

from django.db.models import BigIntegerField
from django.forms import BaseForm
from django.http import HttpRequest
from ninja import Schema
from ninja.pagination import LimitOffsetPagination
from ninja.parser import Parser
from pydantic import BaseModel, ConfigDict, Field

from sandboxes.policy.posture import InputError

PAGE_ITEMS, MOST_PAGE_ITEMS = 100, 500

Id = Annotated[int, Field(ge=1, le=BigIntegerField.MAX_BIGINT)]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.-]*$", max_length=100)]


class Body(BaseModel):
    """A key that is misspelt is refused, and not passed over."""

    model_config = ConfigDict(extra="forbid")


class Refusal(Schema):
    detail: str
    problems: dict[str, str] = Field({}, description="The reason for each field or key that is at fault.")


def answers(success: Any, status: int = 200) -> dict[Any, Any]:
    return {status: success, frozenset({400, 401, 403, 404, 409}): Refusal}


def refusal_of(form: BaseForm) -> InputError:
    return InputError({name.replace("__all__", "body"): " ".join(map(str, why)) for name, why in form.errors.items()})


class Pages(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(PAGE_ITEMS, ge=1, le=MOST_PAGE_ITEMS)
        offset: int = Field(0, ge=0, le=10**9)


class StorableJson(Parser):
    """Refuses what no database stores: a NUL, half of a surrogate pair, and a number that JSON does not have."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = super().parse_body(request)
        if b"\\u0000" in json.dumps(body, ensure_ascii=False, allow_nan=False).encode().replace(b"\\\\", b""):
            raise ValueError("it holds a NUL")
        return body
