import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from labapp.courses.models import Course
from labapp.coursework.authoring import saving, urls
from labapp.coursework.authoring.library import find_source
from labapp.coursework.authoring.scenarios import STARTER
from labapp.coursework.labs.lab import parse_lab
from labapp.coursework.labs.shipped import shipped_sources
from sandboxes.authored.document import MAX_SOURCE_BYTES
from tests.labapp.coursework.labs.writing import EXAMPLE, source_of

SHIPPED, SHIPPED_SOURCE = next(iter(shipped_sources().items()))
RETITLED = EXAMPLE.replace("A first look", "A second look")


@pytest.fixture
def ask(client, course, instructor):
    """Posts if it is given data."""
    client.force_login(instructor)

    def ask(route, *name, query="", **data):
        url = reverse(route, args=[course.pk, *name]) + query
        return client.post(url, data) if data else client.get(url)

    return ask


@pytest.fixture
def own(course):
    return course.labs.create(name="first-look", source=EXAMPLE)


def stored(course):
    return dict(course.labs.values_list("name", "source"))


def version_of(page):
    return {"form-version": page.context["guard"].version}


def edit(ask, name, source, **data):
    return ask("lab-edit", name, source=source, **version_of(ask("lab-edit", name)), **data)


@pytest.mark.parametrize("route", urls.urlpatterns, ids=lambda route: route.name)
def test_students_reach_nothing_and_assistants_only_read(client, route, own, student, stranger, assistant, instructor):
    own.course.scenarios.create(name=own.name, source=STARTER)
    url = reverse(route.name, args=[own.course_id, own.name][: len(route.pattern.converters)])
    send = client.post if route.name.endswith(("-upload", "-check", "-delete", "-share")) else client.get
    allowed = []
    for user in (student, stranger, assistant, instructor):
        client.force_login(user)
        allowed.append(send(url).status_code != 404)
    assert allowed == [
        False,
        False,
        route.name in ("course-labs", "lab-preview", "lab-notes", "course-scenarios"),
        True,
    ]


def test_the_tab_lists_each_lab_with_its_facts_and_a_way_to_assign_it(ask, course, own):
    course.assignments.create(title="Week 1", source=EXAMPLE)
    page = ask("course-labs").text
    assert all(reverse("assign", args=[course.pk, name]) in page for name in (*shipped_sources(), own.name))
    assert "15 minutes · 5 steps · 9 points" in page
    assert page.count("Assigned<") == 1


def test_another_courses_lab_is_not_found(ask):
    Course.objects.create(title="Another course").labs.create(name="first-look", source=EXAMPLE)
    assert ask("lab-preview", "first-look").status_code == 404


@pytest.mark.parametrize("name", shipped_sources())
def test_each_shipped_lab_can_be_previewed_and_copied(ask, course, name):
    assert ask("lab-preview", name).status_code == ask("lab-notes", name).status_code == 200
    ask("new-lab", source=ask("new-lab", query=f"?from={name}").context["source"])
    assert parse_lab(stored(course)[f"{name}-2"]).steps == parse_lab(shipped_sources()[name]).steps


def test_a_new_lab_starts_from_one_that_can_be_saved(ask, course):
    ask("new-lab", source=ask("new-lab").context["source"])
    assert list(stored(course)) == ["my-lab"]


def test_a_bad_lab_comes_back_as_typed_with_its_problems(ask, course):
    typed = "\n" + EXAMPLE.replace("task: hello", "task: </textarea>")
    page = ask("new-lab", source=typed)
    assert (page.status_code, page.context["source"], stored(course)) == (400, typed, {})
    assert "steps[2].task" in page.text
    assert page.text.count("</textarea>") == 1
    assert "steps[2].task" in ask("lab-check", source=typed).text


def test_an_edited_shipped_lab_takes_its_place_until_it_is_deleted(ask, course):
    assignment = course.assignments.create(title="Week 1", source=SHIPPED_SOURCE)
    edit(ask, SHIPPED, changed := SHIPPED_SOURCE + "# Ours.\n")
    assignment.refresh_from_db()
    assert (find_source(course, SHIPPED), assignment.source) == (changed, SHIPPED_SOURCE)
    ask("lab-delete", SHIPPED, confirmed=1)
    assert find_source(course, SHIPPED) == SHIPPED_SOURCE
    assert ask("lab-delete", SHIPPED, confirmed=1).status_code == 404


def test_changing_the_name_renames_the_lab(ask, course, own):
    edit(ask, own.name, EXAMPLE.replace("name: first-look", "name: Renamed"))
    assert list(stored(course)) == ["renamed"]


def test_another_lab_of_the_same_name_is_replaced_only_on_request(ask, course, own):
    assert ask("new-lab", source=RETITLED).status_code == 409
    assert stored(course) == {own.name: EXAMPLE}
    ask("new-lab", source=RETITLED, overwrite="")
    assert stored(course) == {own.name: RETITLED}


def test_a_colleagues_edit_is_not_overwritten_unseen(ask, course, own):
    version = version_of(ask("lab-edit", own.name))
    edit(ask, own.name, RETITLED)
    page = ask("lab-edit", own.name, source=EXAMPLE + "# Mine.", **version)
    assert (page.status_code, stored(course)) == (409, {own.name: RETITLED})
    assert "# Mine." in page.text


def test_text_is_kept_if_its_lab_was_deleted_meanwhile(ask, course):
    ask("lab-edit", "first-look", source=EXAMPLE, **{"form-version": "source=gone"})
    assert stored(course) == {"first-look": EXAMPLE}


def test_a_course_holds_only_so_many_labs(ask, course, own, monkeypatch):
    monkeypatch.setattr(saving, "MAX_LABS", 1)
    assert "delete one first" in ask("new-lab", source=source_of({"kind": "explain"})).text
    edit(ask, own.name, RETITLED)
    assert stored(course) == {own.name: RETITLED}


def test_an_uploaded_file_is_exported_with_its_comments(ask):
    source = f"# Zoë's\n{EXAMPLE}"
    ask("lab-upload", file=SimpleUploadedFile("LAB.YML", source.replace("\n", "\r\n").encode("utf-16")))
    exported = ask("lab-export", "first-look")
    assert (exported.text, exported["Content-Disposition"]) == (source, 'attachment; filename="first-look.yaml"')


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"PK\3\4\0\0", "save it as UTF-8"), (b"#" * MAX_SOURCE_BYTES * 2, "over 200 KB"), (b"name: only", "is missing")],
    ids=range(3),
)
def test_a_file_that_is_no_lab_is_refused_with_the_cause(ask, course, content, reason):
    page = ask("lab-upload", file=SimpleUploadedFile("lab.yaml", content))
    assert reason in (ask("course-labs") if page.status_code == 302 else page).text
    assert stored(course) == {}


def test_a_stored_lab_that_no_longer_reads_can_be_mended(ask, course):
    course.labs.create(name="first-look", source=EXAMPLE.replace("task: hello", "task: gone"))
    assert "cannot read it" in ask("course-labs").text
    assert ask("lab-preview", "first-look").status_code == 302
    assert "there is no task" in ask("lab-edit", "first-look").text


def test_the_preview_has_no_answer_and_the_notes_have_all(ask, own):
    secrets = ("Most students expect", "One point for the verdict", "holds only a fake key", "<td>breached</td>")
    preview, notes = ask("lab-preview", own.name).text, ask("lab-notes", own.name).text
    assert [(secret in preview, secret in notes) for secret in secrets] == [(False, True)] * len(secrets)


def test_the_preview_switches_to_another_students_details(ask, own):
    def asked(student):
        return list(ask("lab-preview", own.name, query=f"?student={student}").context["steps"][0].form().fields)

    assert asked(2) != asked(1) == asked("x") == asked(0) == asked("9" * 5000)


def test_no_text_of_a_lab_can_carry_a_script(ask, course):
    fields = []

    def hostile(field):
        fields.append(field)
        return f"<script>{field}</script> [a](javascript:{field})"

    runs = [{"provider": "none", "posture": {"label": hostile("label"), "pids": 20}}]
    choice = {"ask": hostile("ask"), "why": hostile("why"), "options": [{"text": hostile("option"), "right": 1}, "b"]}
    find = {"ask": hostile("find"), "find": "step", "event": {"contains": hostile("contains")}}
    source = source_of(
        {"kind": "explain"} | {key: hostile(f"step-{key}") for key in ("title", "text", "debrief", "rubric")},
        {"kind": "choose", "questions": choice},
        {"kind": "predict", "task": "fork-bomb", "probes": "fork-bomb", "runs": runs, "text": "{{runs}}"},
        {"kind": "investigate", "task": "hello", "runs": runs, "questions": find},
        {"kind": "measure", "task": "hello", "runs": runs},
        **{key: hostile(key) for key in ("title", "summary", "text", "teaching_notes")},
    )
    assert ask("new-lab", source=source).status_code == 302
    pages = ask("course-labs"), ask("lab-preview", "a-lab"), ask("lab-notes", "a-lab"), ask("lab-check", source=source)
    html = "".join(page.text for page in pages)
    assert [field for field in fields if f"&lt;script&gt;{field}&lt;" not in html] == []
    assert "<script>" not in html
    assert 'href="javascript' not in html
