"""Finds the seat that each row of a roster is about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from labapp.courses.models import Enrolment
from labapp.courses.rosters.fields import spoken_name
from labapp.courses.rosters.identity import LTI_SUBJECT, Identity, Key, identity_of, name_key, without_zeros
from labapp.courses.rosters.roster import LABELS, LeftOut, Student, quoted

_MAX_NAMESAKES = 20


@dataclass
class Match:
    """With no seat the student is new. With a problem, the seats are those that the row may be about."""

    student: Student
    identity: Identity
    seats: list[Enrolment] = field(default_factory=list)
    problem: str = ""
    guessed_by: str = ""  # What matched, if no identifier did.


class Seats:
    """All of a course's seats: staff, dropped and unclaimed ones too."""

    def __init__(self, seats: Iterable[Enrolment]) -> None:
        self._identities = {seat: _identity(seat) for seat in seats}
        self._by_key: dict[Key, list[Enrolment]] = defaultdict(list)
        self._by_clue: dict[str, list[Enrolment]] = defaultdict(list)
        for seat, identity in self._identities.items():
            # A name that somebody typed on joining proves nothing.
            for key in {*identity.keys, *([] if seat.joined_by_code else _hints(identity))}:
                self._by_key[key].append(seat)
                self._by_clue[key[1]].append(seat)
        self._as_imported: dict[Key, list[tuple[Enrolment, Identity]]] = defaultdict(list)
        for seat in (seat for seat in self._identities if seat.imported and not seat.is_staff):
            said = identity_of(Student(0, **{key: seat.imported.get(key, "") for key in LABELS}), {})
            for key in said.keys or [("name", said.name)]:
                self._as_imported[key].append((seat, said))

    def match(self, students: Sequence[Student]) -> list[Match]:
        matches = [self._by_identifier(student) for student in students]
        taken = {seat for match in matches for seat in match.seats}
        for match in matches:
            if not match.seats:
                self._guess(match, taken)
        claims = Counter(seat for match in matches if not match.problem for seat in match.seats)
        for match in matches:
            if match.seats and not match.problem and claims[match.seats[0]] > 1:
                match.problem = f"and another row both match the seat of {quoted(str(match.seats[0]))}"
        return matches

    def hinted_at_by(self, left: LeftOut) -> set[Enrolment]:
        texts = [text.casefold().removeprefix("#") for text in (left.name, *left.clues) if text]
        forms = (without_zeros, _mailbox, lambda text: name_key(spoken_name(text)))
        return {seat for text in texts for form in forms for seat in self._by_clue.get(form(text), ())}

    def _by_identifier(self, student: Student) -> Match:
        identity = identity_of(student, student.cells)
        found = list(dict.fromkeys(seat for key in identity.keys for seat in self._by_key.get(key, ())))
        if linked := self._by_key.get((LTI_SUBJECT, student.lti_subject)):  # It outlasts any change of name.
            return Match(student, identity, linked[:1])
        if len(recalled := self._imported_from(identity)) == 1 and found in ([], recalled):
            return Match(student, identity, recalled)
        match = Match(student, identity, [seat for seat in found if not seat.is_staff] or found[:1])
        if len(match.seats) > 1:
            match.problem = f"matches two seats, {' and '.join(quoted(str(seat)) for seat in match.seats[:2])}"
        elif match.seats and not match.seats[0].is_staff:
            match.problem = self._contradiction(identity, match.seats[0])
        return match

    def _imported_from(self, identity: Identity) -> list[Enrolment]:
        """The seats that this very row made, however they have been corrected since."""
        seats = (
            seat
            for key in identity.keys or [("name", identity.name)]
            for seat, said in self._as_imported.get(key, [])[:_MAX_NAMESAKES]
            if not (identity.differs_in(said) or identity.has_other_name_than(said))
        )
        return list(dict.fromkeys(seats))

    def _contradiction(self, identity: Identity, seat: Enrolment) -> str:
        """One shared value, such as a typed sheet's row number, must not hand one person's work to another."""
        known = self._identities[seat]
        shared, other = set(identity.keys) & set(known.keys), identity.differs_in(known)
        if len(shared) == 1 and other and identity.has_other_name_than(known):
            return f"has the {shared.pop()[0]} of {quoted(str(seat))}, but another name and {other[0]}"
        return ""

    def _guess(self, match: Match, taken: set[Enrolment]) -> None:
        """Canvas's files have no e-mail, and Moodle's may have nothing else."""
        identity = match.identity
        for key in _hints(identity):
            match.seats = [
                seat
                for seat in self._by_key.get(key, ())[:_MAX_NAMESAKES]
                if seat not in taken
                and not (seat.is_staff and identity.identifiers)
                and not identity.differs_in(self._identities[seat])
                and not identity.has_other_name_than(self._identities[seat])
            ]
            if match.seats:
                match.guessed_by = key[0]
                match.problem = "could be any of several seats: add a student id" if len(match.seats) > 1 else ""
                return


def _identity(seat: Enrolment) -> Identity:
    identity = identity_of(seat, seat.lms_cells.get("canvas", {}))
    if not (seat.is_staff and seat.user):
        return identity
    # Whoever made the course has a seat that says nothing about them.
    account = {"login": seat.user.username.casefold(), "e-mail": seat.user.email.casefold()}
    return Identity(identity.name, {kind: value for kind, value in account.items() if value} | identity.identifiers)


def _hints(identity: Identity) -> list[Key]:
    logins = [_mailbox(identity.identifiers.get(kind, "")) for kind in ("login", "e-mail")]
    hints = [*(("the login in the e-mail", login) for login in logins), ("name", identity.name)]
    return [hint for hint in hints if hint[1]]


def _mailbox(address: str) -> str:
    return address.partition("@")[0]
