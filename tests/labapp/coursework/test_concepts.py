import csv

from django.urls import reverse
from django.utils import timezone

from labapp.coursework import attempts
from labapp.coursework.models import Assignment, Standing
from tests.labapp.conftest import enrolled

LAB = """
name: own
title: Own
minutes: 5
steps:
  - {id: pick, kind: choose, title: Pick, concepts: ["=Egress"],
     questions: [{ask: "Which?", options: [{text: A, right: true}, B]}]}
  - {id: guess, kind: predict, title: Guess, task: host-probes, probes: [read-env-secret, read-harness],
     runs: [{provider: docker}]}
"""
KEY, MEMORY = "read-env-secret under Docker / open", "read-harness under Docker / open"


def test_first_attempts_are_counted_by_concept_across_labs_and_by_section(client, course, instructor):
    first, second = (Assignment.objects.create(course=course, title=title, source=LAB) for title in "12")
    seats = {name: enrolled(name, course, "student").enrolments.get() for name in ("a", "b", "dropped")}
    for name, seat in seats.items():
        seat.section, seat.dropped_at = name.upper(), timezone.now() if name == "dropped" else None
        seat.save()

    def answered(seat, assignment, step, share, standing=Standing.GRADED, **fields):
        attempts.work_of(assignment, seat).attempts.create(step=step, share=share, standing=standing, **fields)

    answered(seats["a"], first, "pick", 0)
    answered(seats["a"], first, "pick", 1)
    answered(seats["a"], second, "pick", 1)
    answered(seats["b"], first, "pick", None, Standing.INTERRUPTED)
    answered(seats["b"], first, "pick", 1)
    answered(seats["b"], first, "guess", 0.5, predicted=[KEY, MEMORY], mispredicted=[KEY])
    for outsider in (seats["dropped"], instructor.enrolments.get()):
        answered(outsider, first, "pick", 0)

    client.force_login(instructor)
    rows = list(csv.reader(client.get(reverse("concepts-csv", args=[course.pk])).text.splitlines()))[1:]
    assert [(concept, section, float(percent), int(count)) for concept, section, percent, count, _ in rows] == [
        ("credentials", "", 0, 1),
        ("credentials", "B", 0, 1),
        ("'=egress", "", 66.7, 3),
        ("'=egress", "A", 50, 2),
        ("'=egress", "B", 100, 1),
        ("the harness", "", 100, 1),
        ("the harness", "B", 100, 1),
    ]
    assert "67%" in client.get(reverse("course-concepts", args=[course.pk])).text
