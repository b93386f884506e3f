"""Finds the header row, and what each column holds."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from labapp.courses.rosters.roster import MAX_COLUMNS, MAX_HEAD_ROWS, Row

IDENTIFIERS = ("student_id", "login", "email")
_MAX_HEADER_CHARS = 80
# Where a file has two headers for one column, the one that comes first here wins.
_SPELLINGS = {
    "first": "first name, given name, given names, forename, forenames, first, first names, fname, "
    "preferred first name, legal first name, chosen first name, vorname, prénom, "
    "voornaam, förnamn, fornavn, etunimi, imię, nome próprio, имя, 名",
    "last": "last name, surname, family name, last, lname, legal last name, preferred last name, "
    "nachname, familienname, nom de famille, apellidos, apellido, "
    "cognome, sobrenome, apelido, achternaam, efternamn, efternavn, etternavn, sukunimi, nazwisko, фамилия, 姓",
    "name": "full name, name, student, names, students, display name, sortable name, learner, participant, "
    "legal name, preferred name, last first middle, last first mi, "
    "last first, last name first name, first name last name, first name surname, nom complet, nom, nombre completo, "
    "nombre, nome completo, nome, vollständiger name, naam, namn, navn",
    "email": "email address, email, emails, email addresses, mail, mail address, email id, email addr, "
    "email adresse, "
    "adresse de courriel, adresse email, adresse mail, courriel, dirección de correo, correo electrónico, correo, "
    "dirección email, indirizzo email, endereço de email, emailadres, e-postadress, e-postadresse, e-post, "
    "sähköpostiosoite, adres email, адрес электронной почты, メールアドレス",
    "login": "sis login id, username, login, login id, login name, netid, network id, andrew id, uniqname, "
    "uni, onyen, sunet id, unity id, directory id, computing id, eid, user, user id, anmeldename, "
    "benutzername, nom d'utilisateur, nombre de usuario, gebruikersnaam",
    "student_id": "sis user id, student sis id, sis id, org defined id, student id, student number, student no, "
    "id number, sid, emplid, banner id, colleague id, university id, universal id, uin, puid, cwid, perm number, "
    "registration number, roll number, roll no, "
    "matriculation number, matrikelnummer, id nummer, numéro d'identification, número de id, id",
    "section": "section, sections, section name, section names, course section, class section, "
    "section number, section no, sec, sect, lab section, child course id, crn, groups, group, class, "
    "gruppen, gruppe, groupes, groupe, grupos, "
    "grupo, gruppi, groepen, grupper",
    "role": "role, roles, role name, course role, rolle, rollen, rol",
    "status": "availability, registration status, reg status, enrollment status, enrolment status, status, status note",
    "canvas_id": "canvas user id, canvas id",
}
_WHOSE = re.compile(r"^(students?|university|school|campus|institution(al)?|official|primary|preferred)+(?=.)")
# Beside one of these, "Class" is a year of study.
_REGISTRARS_WORDS = {"level", "major", "majors", "college", "credithours", "credits", "units", "registrationstatus"}
_ASIDE = re.compile(r"\(\D*\)\W*$")


def plain(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


_KNOWN = {
    plain(spelling): (rank, column)
    for column, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split(", "))
}


@dataclass(frozen=True)
class Header:
    number: int
    cells: list[str]
    columns: dict[str, int]


def find_header(rows: Iterable[Row]) -> Header | None:
    """The row that names the most columns, since a title above it may name one by chance."""
    headers = (Header(number, cells, _columns(cells)) for number, cells in islice(rows, MAX_HEAD_ROWS))
    usable = [header for header in headers if header.columns.keys() & {"name", "first", "last", *IDENTIFIERS}]
    return max(usable, key=lambda header: len(header.columns), default=None)


def _columns(cells: list[str]) -> dict[str, int]:
    if any("@" in cell for cell in cells[:MAX_COLUMNS]):
        return {}
    meanings = [(*meaning, index) for index, cell in enumerate(cells[:MAX_COLUMNS]) if (meaning := _meaning(cell))]
    columns = {column: index for _, column, index in sorted(meanings, reverse=True)}
    # "Nom" beside "Prénom", like "Name" beside "Surname", is the other half of the name.
    if "name" in columns and len(missing := {"first", "last"} - columns.keys()) == 1:
        word = plain(cells[columns["name"]])
        if word in ("name", "nom", "nombre", "nome", "naam"):
            columns[missing.pop()] = columns.pop("name")
    words = [plain(cell[:_MAX_HEADER_CHARS]) for cell in cells[:MAX_COLUMNS]]
    if "section" in columns and words[columns["section"]] == "class" and _REGISTRARS_WORDS.intersection(words):
        del columns["section"]
    return _with_canvas_ids(columns, words)


def _with_canvas_ids(columns: dict[str, int], words: list[str]) -> dict[str, int]:
    """Canvas calls its own number "ID" or "Student ID", and in some downloads the registrar's is "user_id"."""
    if {"canvasuserid", "userid", "loginid"} <= set(words):
        return columns | {"student_id": words.index("userid")}
    if "studentsisid" in words:
        own = "studentid"
    elif {"sisuserid", "sisloginid", "sectionsisid", "sectionsisids"} & set(words) or {"sisid", "submitted"} <= set(
        words
    ):
        own = "id"
    else:
        return columns
    if own not in words:
        return columns
    return {key: index for key, index in columns.items() if words[index] != own} | {"canvas_id": words.index(own)}


def _meaning(cell: str) -> tuple[float, str] | None:
    if len(cell) > _MAX_HEADER_CHARS:
        return None
    word = plain(_ASIDE.sub("", cell))
    if known := _KNOWN.get(plain(cell)) or _KNOWN.get(word):
        return known
    if known := _KNOWN.get(_WHOSE.sub("", word)):
        return known[0] + 0.5, known[1]  # "ID" itself wins over "Campus ID".
    return None
