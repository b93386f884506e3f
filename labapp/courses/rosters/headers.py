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
    "first": "first name, given name, given names, forename, forenames, first, first names, vorname, prénom, "
    "voornaam, förnamn, fornavn, etunimi, imię, nome próprio, имя, 名",
    "last": "last name, surname, family name, last, nachname, familienname, nom de famille, apellidos, apellido, "
    "cognome, sobrenome, apelido, achternaam, efternamn, efternavn, etternavn, sukunimi, nazwisko, фамилия, 姓",
    "name": "full name, name, student, names, students, display name, sortable name, learner, participant, "
    "last first, last name first name, first name last name, first name surname, nom complet, nom, nombre completo, "
    "nombre, nome completo, nome, vollständiger name, naam, namn, navn",
    "email": "email address, email, emails, email addresses, mail, mail address, email id, email adresse, "
    "adresse de courriel, adresse email, adresse mail, courriel, dirección de correo, correo electrónico, correo, "
    "dirección email, indirizzo email, endereço de email, emailadres, e-postadress, e-postadresse, e-post, "
    "sähköpostiosoite, adres email, адрес электронной почты, メールアドレス",
    "login": "sis login id, username, login, login id, login name, netid, user, user id, anmeldename, "
    "benutzername, nom d'utilisateur, nombre de usuario, gebruikersnaam",
    "student_id": "sis user id, org defined id, student id, student number, student no, id number, sis id, "
    "matriculation number, matrikelnummer, id nummer, numéro d'identification, número de id, id",
    "section": "section, sections, section name, groups, group, class, gruppen, gruppe, groupes, groupe, grupos, "
    "grupo, gruppi, groepen, grupper",
    "role": "role, roles, role name, course role, rolle, rollen, rol",
    "availability": "availability",
}
_WHOSE = re.compile(r"^(students?|university|school|campus|primary)(?=.)")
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
    return columns


def _meaning(cell: str) -> tuple[int, str] | None:
    if len(cell) > _MAX_HEADER_CHARS:
        return None
    word = plain(_ASIDE.sub("", cell))
    return _KNOWN.get(plain(cell)) or _KNOWN.get(word) or _KNOWN.get(_WHOSE.sub("", word))
