"""The students that a staff page is about. Staff who try a lab are never among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from labapp.courses.models import Course, Enrolment, Role
from labapp.courses.names import by_name
from labapp.coursework.models import Assignment, Extension, Work
from labapp.coursework.terms import Terms


@dataclass(frozen=True)
class Roll:
    seats: list[Enrolment]  # By name.
    sections: Sequence[str] = ()
    section: str = ""
    with_dropped: bool = False
    dropped_count: int = 0

    @classmethod
    def of(cls, course: Course, section: str = "", *, with_dropped: bool = False) -> "Roll":
        students = list(course.enrolments.filter(role=Role.STUDENT).select_related("user").defer("lms_cells"))
        chosen = [seat for seat in students if section in ("", seat.section)]
        shown = [seat for seat in chosen if with_dropped or not seat.dropped_at]
        return cls(
            seats=by_name(shown),
            sections=sorted({seat.section for seat in students} - {""}),
            section=section,
            with_dropped=with_dropped,
            dropped_count=sum(bool(seat.dropped_at) for seat in chosen),
        )

    @property
    def is_section_unknown(self) -> bool:
        return self.section not in ("", *self.sections)


class TermsBook:
    """Every student's terms for these assignments, read at once."""

    def __init__(self, assignments: Sequence[Assignment]) -> None:
        self._extensions: Mapping[tuple[int, int], Extension] = {
            (extension.assignment_id, extension.seat_id): extension
            for extension in Extension.objects.filter(assignment__in=assignments)
        }
        sittings = Work.objects.filter(assignment__in=[each for each in assignments if each.exam_minutes])
        self._sittings = {(work.assignment_id, work.seat_id): work for work in sittings}

    def terms(self, assignment: Assignment, seat_pk: int, extension: Extension | None = None) -> Terms:
        """With an `extension`, as they would be under that one."""
        place = assignment.pk, seat_pk
        return Terms.of(assignment, extension or self._extensions.get(place), self._sittings.get(place))
