import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from labapp.postures.actions import save_posture
from labapp.postures.draft import Draft
from labapp.postures.models import MAX_NAME_CHARS, MAX_SAVED_POSTURES, SavedPosture
from labapp.postures.review import cautions
from sandboxes.policy import ceilings
from sandboxes.policy import posture as posture_module
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.docker_flags import docker_run_line
from sandboxes.policy.gate import Request, check_scope
from sandboxes.policy.posture import MAX_LIST_ITEMS, Posture
from sandboxes.policy.posture_file import dump_posture, load_posture
from sandboxes.policy.presets import DEFENSIVE, OFFENSIVE, OPEN, PRESETS

DESIGNER = "/postures/"


@pytest.fixture(autouse=True)
def signed_in(client, student):
    client.force_login(student)


@pytest.fixture
def saved(student):
    return save_posture(student, "mine", OFFENSIVE)


def form(posture=DEFENSIVE, **typed):
    """What a browser sends: nothing at all for a box that is not ticked."""
    return {key: value for key, value in (Draft.of(posture).typed | typed).items() if value is not False}


def shown(response):
    return {field.control.key: field.value for field in response.context["fields"]}


def test_the_page_has_every_key_of_a_posture_with_what_it_stops(client):
    text = client.get(DESIGNER).text
    assert all(f'name="{key}"' in text for key in Posture.model_fields)
    assert CONTROLS["pids"].stops in text


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_saved_untouched_is_that_preset(client, student, preset):
    typed = shown(client.get(DESIGNER, {"from": preset}))
    client.post(DESIGNER, form(name="copy", **typed))
    assert student.postures.get().posture == PRESETS[preset]


def test_an_unknown_preset_is_not_found(client):
    assert client.get(DESIGNER, {"from": "strict"}).status_code == 404


def test_saving_again_replaces_and_a_copy_adds(client, student, saved):
    client.post(saved.get_absolute_url(), form(name="renamed", pids="20"))
    client.post(saved.get_absolute_url(), form(name="second", pids="30", action="copy"))
    assert [(own.name, own.posture.pids) for own in student.postures.all()] == [("renamed", 20), ("second", 30)]


def test_launch_saves_and_leads_to_the_launch_page_with_it_beside_its_preset(client, student):
    response = client.post(DESIGNER, form(name="tight", action="launch"))
    assert response.url == f"{reverse('new-launch')}?posture=defensive&posture=saved-{student.postures.get().pk}"


def test_delete_needs_a_post(client, saved):
    url = reverse("delete-posture", args=[saved.pk])
    assert (client.get(url).status_code, SavedPosture.objects.count()) == (405, 1)
    assert (client.post(url).status_code, SavedPosture.objects.count()) == (302, 0)


@pytest.mark.parametrize(("who", "is_owner"), [("student", True), ("classmate", False), ("instructor", False)])
def test_a_posture_is_its_owners_alone(client, request, saved, who, is_owner):
    client.force_login(request.getfixturevalue(who))
    url = saved.get_absolute_url()
    assert (url in client.get(DESIGNER).text) == is_owner
    responses = [
        client.get(url),
        client.post(url, form(name="taken")),
        client.post(reverse("delete-posture", args=[saved.pk])),
    ]
    assert [response.status_code for response in responses] == ([200, 302, 302] if is_owner else [404] * 3)
    assert SavedPosture.objects.filter(name="mine").exists() != is_owner


def test_a_visitor_is_sent_to_sign_in(client, saved):
    client.logout()
    for url in (DESIGNER, saved.get_absolute_url(), reverse("preview-posture")):
        assert client.post(url, form(name="x")).url.startswith(reverse("account_login"))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (" ", "is needed"),
        ("x" * (MAX_NAME_CHARS + 1), f"limit of {MAX_NAME_CHARS}"),
        ("Defensive", "preset"),
        (" mine ", "already have"),
        ("a\0b", "cannot be shown"),
    ],
)
def test_a_bad_name_is_refused_and_the_controls_are_kept(client, saved, name, reason):
    response = client.post(DESIGNER, form(name=name, pids="77"))
    assert (response.status_code, shown(response)["pids"], SavedPosture.objects.count()) == (400, "77", 1)
    assert reason in response.context["name_problem"]


def test_two_students_may_use_one_name(classmate, saved):
    assert save_posture(classmate, saved.name, OPEN).name == saved.name


def test_at_the_limit_a_posture_can_be_changed_but_not_added(client, student, saved):
    others = (SavedPosture(owner=student, name=str(n), values={}) for n in range(MAX_SAVED_POSTURES - 2))
    SavedPosture.objects.bulk_create(others)
    assert client.post(DESIGNER, form(name="the last")).status_code == 302
    assert "the limit" in client.post(DESIGNER, form(name="one more")).context["name_problem"]
    assert client.post(saved.get_absolute_url(), form(name="mine")).status_code == 302


@pytest.mark.parametrize("action", ["save", "launch", "export"])
@pytest.mark.parametrize(
    ("key", "typed"),
    [
        *(("memory_mb", cap) for cap in ("0", "-1", "inf", "99999", "512 MB")),
        ("egress", "everything"),
        ("write_scope", ["/etc"]),
        ("denied_patterns", "fine\n(unclosed"),
        ("denied_patterns", "a\0b"),
    ],
)
def test_a_bad_value_is_named_and_kept_and_nothing_is_saved(client, action, key, typed):
    response = client.post(DESIGNER, form(name="kept", action=action, **{key: typed}))
    assert (response.status_code, shown(response)[key], response.context["name"]) == (400, typed, "kept")
    assert [field.control.key for field in response.context["bad_fields"]] == [key]
    assert not SavedPosture.objects.exists()


def test_a_pattern_that_would_stall_a_backtracking_engine_is_saved_and_checked(client, student):
    client.post(DESIGNER, form(name="nested", denied_patterns="^(a+)+$\r\n\r\n"))
    posture = student.postures.get().posture
    assert check_scope(Request("a" * 100_000 + "b", "/workspace"), posture) is None
    assert check_scope(Request("a" * 100_000, "/workspace"), posture).rule == "denied_patterns"


@pytest.mark.parametrize(
    ("patterns", "compiled"),
    [
        ([f"p{number}" for number in range(MAX_LIST_ITEMS)], MAX_LIST_ITEMS),
        ([f"({number}" for number in range(20_000)], 0),
        (["a" * 1_000_000], 0),
        ([r"\PL{0}" * 30], 0),
    ],
    ids=["at the limit", "too many", "too long", "slow to compile"],
)
def test_costly_patterns_are_refused_before_any_is_compiled(client, monkeypatch, patterns, compiled):
    seen, compile_pattern = [], posture_module.compile_pattern
    monkeypatch.setattr(posture_module, "compile_pattern", lambda text: seen.append(text) or compile_pattern(text))
    response = client.post(reverse("preview-posture"), form(denied_patterns="\n".join(patterns)))
    assert (len(seen), bool(response.context["bad_fields"])) == (compiled, not compiled)


def test_the_preview_has_the_command_and_the_differences_from_the_chosen_preset(client):
    response = client.post(reverse("preview-posture"), form(memory_mb="", pids="20", gate=False, compare="defensive"))
    lines = dict(response.context["command"])
    assert "".join(lines) == docker_run_line(DEFENSIVE.changed(memory_mb=None, pids=20, gate=False))
    assert [line for line, is_new in lines.items() if is_new] == ["  --pids-limit 20 \\\n"]
    assert [(change.control.key, change.before, change.after) for change in response.context["changes"]] == [
        ("memory_mb", "512 MB", "no cap"),
        ("pids", "100 processes", "20 processes"),
        ("gate", "on", "off"),
    ]


def test_a_saved_posture_is_compared_with_the_nearest_preset(client, saved):
    assert client.get(saved.get_absolute_url()).context["compare"] == "offensive"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"pids": None}, "refuse every step until these are set: Process cap"),
        ({"gate": False}, "Denied patterns do nothing"),
        ({"egress": "allow_all"}, "stops nothing"),
        ({"egress": "deny_all"}, "opens nothing"),
        ({"read_scope": ["home"]}, "SSH key"),
    ],
)
def test_controls_that_undo_each_other_get_a_caution_and_no_preset_does(changes, words):
    assert words in " ".join(cautions(DEFENSIVE.changed(**changes)))
    assert not any(map(cautions, PRESETS.values()))


def test_export_gives_what_is_on_screen_under_a_safe_file_name(client):
    response = client.post(DESIGNER, form(name='My "scope"\r\n/1', pids="20", action="export"))
    assert load_posture(response.content) == DEFENSIVE.changed(pids=20)
    assert response["Content-Disposition"] == 'attachment; filename="my-scope-1.yaml"'


def test_import_fills_the_form_and_saves_nothing(client):
    upload = SimpleUploadedFile("red team.yaml", dump_posture(OFFENSIVE).encode("utf-16"))
    response = client.post(DESIGNER, form(action="import", file=upload))
    assert (shown(response), response.context["name"]) == (Draft.of(OFFENSIVE).typed, "red team")
    assert not SavedPosture.objects.exists()


def test_an_imported_entry_with_no_box_of_its_own_gets_one(client):
    text = client.post(DESIGNER, form(action="import", yaml="allowed_ranges: 203.0.113.8/29")).text
    assert 'name="allowed_ranges" value="203.0.113.8/29" checked' in text


def test_a_malformed_file_comes_back_with_its_key_and_reason_and_the_form_is_kept(client):
    upload = SimpleUploadedFile("bad.yaml", b"gate: on\npids: 9999\n")
    response = client.post(DESIGNER, form(action="import", file=upload, name="kept", cpus="half"))
    assert "<code>pids</code>: 9999 is above the ceiling" in response.text
    assert "gate: on\npids: 9999\n</textarea>" in response.text
    assert (response.status_code, response.context["name"], shown(response)["cpus"]) == (400, "kept", "half")


@pytest.mark.parametrize("action", ["save", "launch", "copy"])
@pytest.mark.parametrize("is_file", [False, True])
def test_yaml_that_was_not_imported_first_is_what_is_saved(client, student, saved, action, is_file):
    given = {"file": SimpleUploadedFile("tight.yaml", b"pids: 27")} if is_file else {"yaml": "pids: 27"}
    page = client.post(saved.get_absolute_url(), form(name="new", action=action, cpus="half", **given), follow=True)
    assert student.postures.get(name="new").posture == OPEN.changed(pids=27)
    assert f"Saved new, with every control as in {'tight.yaml' if is_file else 'the pasted YAML'}." in page.text


def test_pasted_yaml_is_what_is_exported_and_blank_yaml_is_none(client):
    assert load_posture(client.post(DESIGNER, form(action="export", yaml="pids: 27")).content).pids == 27
    assert load_posture(client.post(DESIGNER, form(action="export", yaml=" \r\n")).content) == DEFENSIVE


def test_a_refused_save_stores_nothing_and_keeps_the_yaml(client, student):
    faulty = client.post(DESIGNER, form(name="new", yaml="pids: many"))
    assert (faulty.status_code, faulty.context["yaml"], list(faulty.context["file_problems"])) == (
        400,
        "pids: many",
        ["pids"],
    )
    misnamed = client.post(DESIGNER, form(name="open", file=SimpleUploadedFile("tight.yaml", b"pids: 27")))
    assert (misnamed.status_code, shown(misnamed)["pids"], misnamed.context["name"]) == (400, "27", "open")
    assert not student.postures.exists()


def test_a_file_over_the_limit_is_refused(client):
    upload = SimpleUploadedFile("big.yaml", b"gate: on\n#".ljust(ceilings.POSTURE_FILE_BYTES + 1, b"x"))
    response = client.post(DESIGNER, form(action="import", file=upload, yaml="pids: 20"))
    assert (response.context["file_problems"], response.context["yaml"]) == (
        {"posture": "the file is over 64 KB"},
        "pids: 20",
    )


def test_markup_in_a_name_or_a_pattern_stays_text(client):
    text = client.post(DESIGNER, form(name="<u>name", denied_patterns="</textarea><u>"), follow=True).text
    assert "&lt;u&gt;name" in text
    assert "&lt;/textarea&gt;&lt;u&gt;" in text
    assert "<u>" not in text


def test_a_vendor_and_a_project_are_typed_beside_the_ticked_boxes(client, student):
    hosts, folders = ["registry.lab.test", " Amber-417.vendors.lab.test, "], ["workspace", "/projects/otter-233/"]
    typed = form(name="job", allowed_hosts=hosts, read_scope=folders, write_scope=["workspace", ""])
    page = client.post(DESIGNER, typed, follow=True).text
    assert student.postures.get().posture == DEFENSIVE.changed(
        allowed_hosts=["registry.lab.test", "amber-417.vendors.lab.test"],
        read_scope=["workspace", "projects/otter-233"],
    )
    assert 'class="others" name="read_scope" value="projects/otter-233"' in page


def test_a_mistyped_vendor_comes_back_in_its_box(client):
    response = client.post(
        DESIGNER, form(name="job", allowed_hosts=["registry.lab.test", "amber-417.vendors.lab.tset"])
    )
    assert response.status_code == 400
    assert 'class="others" name="allowed_hosts" value="amber-417.vendors.lab.tset"' in response.text
