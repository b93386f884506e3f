"""A picture in a lab: one of the course's diagrams, or an author's own, which is kept in the lab's file."""

import base64
import binascii
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from sandboxes.authored.values import Line, Part


class Picture(Part):
    diagram: Annotated[int, Field(ge=1, le=5)] | None = None
    svg: str = ""
    png: Annotated[str, BeforeValidator(lambda typed: "".join(str(typed).split()))] = ""  # In base64.
    alt: Line | None = None

    @model_validator(mode="after")
    def _is_one_picture(self) -> Self:
        if sum(map(bool, (self.diagram, self.svg, self.png))) != 1:
            raise ValueError("should have one of `diagram`, `svg` and `png`")
        if not (self.diagram or self.alt):
            raise ValueError("needs `alt`, which says in words what it shows")
        if self.svg and not ("<svg" in self.svg and "http://www.w3.org/2000/svg" in self.svg):
            raise ValueError("its `svg` should be a whole SVG file, with its xmlns")
        if self.png and not _decoded(self.png).startswith(b"\x89PNG"):
            raise ValueError("its `png` should be a PNG file in base64")
        return self

    @property
    def address(self) -> str:
        """For an `img`, in which a browser runs no script and fetches nothing."""
        if self.png:
            return f"data:image/png;base64,{self.png}"
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except binascii.Error:
        return b""
