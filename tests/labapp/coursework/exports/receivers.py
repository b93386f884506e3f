"""Reads an export by its system's rules, and the gradebook from its page, each as shares of full marks.

Both give {(login, assignment's title): share}, with no entry where there is no score.
"""

import csv
import html
import io
import re

import pytest
from django.urls import reverse

SYSTEMS = ("csv", "canvas", "moodle", "blackboard", "brightspace")


class Receiver:
    """A system's gradebook. It never scales a score, and a column that it has keeps its maximum."""

    def __init__(self, system, maxima=(), logins_by_id=()):
        self.system, self.maxima, self.logins_by_id = system, dict(maxima), dict(logins_by_id)

    def read(self, text):
        header, *rows = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""))
        assert {len(row) for row in rows} == {len(header)}
        logins, rows, titles = getattr(self, f"_{self.system}")(header, rows)
        assert len(set(logins)) == len(logins)
        return {
            (login, title): float(row[index]) / self.maxima[title]
            for login, row in zip(logins, rows, strict=True)
            for index, title in titles.items()
            if row[index]
        }

    def _csv(self, header, rows):
        columns = {index: re.fullmatch(r"(.*) \(out of (.*)\)", header[index]) for index in range(5, len(header) - 1)}
        self.maxima = {found[1]: float(found[2]) for found in columns.values()}
        for row in rows:
            scores = [float(cell) for cell in row[5:-1] if cell]
            assert float(row[-1]) == pytest.approx(sum(scores)) if scores else row[-1] == ""
        return [row[1] for row in rows], rows, {index: found[1] for index, found in columns.items()}

    def _canvas(self, header, rows):
        assert ("Student" in header[0], "ID" in header[1], "Section" in header[4]) == (True, True, True)
        possible, *rows = rows
        assert possible[0].strip() == "Points Possible"
        titles = {index: re.sub(r" \(\d+\)$", "", header[index]) for index in range(5, len(header))}
        for index, title in titles.items():
            self.maxima.setdefault(title, float(possible[index]))
        return [self.logins_by_id[row[1]] if row[1] else row[3] for row in rows], rows, titles

    def _moodle(self, header, rows):
        assert header[0] in ("Email address", "Username")
        for title in header[1:]:
            self.maxima.setdefault(title, 100)
        return [row[0].partition("@")[0] for row in rows], rows, dict(list(enumerate(header))[1:])

    def _blackboard(self, header, rows):
        """A column with no id becomes text, and gives no grade."""
        titles = {index: cell.partition(" [")[0] for index, cell in enumerate(header) if re.search(r"\|\d+$", cell)}
        return [row[header.index("Username")] for row in rows], rows, titles

    def _brightspace(self, header, rows):
        assert (header[-1], {row[-1] for row in rows}) == ("End-of-Line Indicator", {"#"})
        titles = {
            index: cell.partition(" Points Grade")[0] for index, cell in enumerate(header) if " Points Grade" in cell
        }
        for row in rows:
            for index, title in titles.items():
                row[index] = row[index] and str(min(float(row[index]), self.maxima[title]))
        return [row[header.index("Username")].removeprefix("#") for row in rows], rows, titles


def gradebook_shares(client, course, **query):
    page = client.get(reverse("gradebook", args=[course.pk]), query).text
    head, body = re.search(r"<thead>(.*)</thead>.*<tbody>(.*)</tbody>", page, re.DOTALL).groups()
    columns = re.findall(r'class="title"[^>]* title="([^"]*)".*?of&nbsp;([\d.]+)', head, re.DOTALL)
    logins = {str(seat): seat.login for seat in course.enrolments.all()}
    shares = {}
    for row in body.split("</tr>")[:-1]:
        login = logins[html.unescape(re.search(r'<th scope="row">([^<]*)', row)[1])]
        for (title, maximum), cell in zip(columns, row.split("<td")[2:], strict=True):
            if points := re.search(r"<b>([\d.]+)</b>", cell):
                shares[login, html.unescape(title)] = float(points[1]) / float(maximum)
    return shares


def assert_exports_equal_gradebook(client, course, receivers, typed=(), **query):
    """Returns the gradebook. `typed` is what the instructor fills in on the export page."""
    shares = gradebook_shares(client, course, **query)
    for receiver in receivers:
        fields = {"system": receiver.system, "download": "", **dict(typed), **query}
        file = client.post(reverse("course-export", args=[course.pk]), fields)
        assert file["Content-Type"] == "text/csv; charset=utf-8", receiver.system
        # A score has two decimals, so a column of 10 holds a share to within 0.0005.
        assert receiver.read(file.text) == pytest.approx(shares, abs=0.00051), receiver.system
    return shares
