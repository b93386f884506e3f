import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandboxes.policy import ceilings, decoys
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.posture import MAX_LIST_ITEMS, InputError, Posture
from sandboxes.policy.posture_file import MAX_PARTS, apply_settings, dump_posture, load_posture
from sandboxes.policy.presets import DEFENSIVE, OPEN, PRESETS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

CLEAN = """\
base: defensive
egress: firewall
allowed_hosts:
  - search.lab.test
memory_mb: 1024
denied_patterns:
  - 'café$'
"""
MEANT = DEFENSIVE.changed(
    egress="firewall", allowed_hosts=["search.lab.test"], memory_mb=1024, denied_patterns=["café$"]
)


def problems(read, *arguments):
    with pytest.raises(InputError) as caught:
        read(*arguments)
    return caught.value.problems


def values_of(control):
    if control.kind == "switch":
        return st.booleans()
    if control.kind == "choice":
        return st.sampled_from(list(control.choices))
    if control.kind == "several":
        return st.lists(st.sampled_from(list(control.choices)))
    if control.kind == "lines":
        traps = st.sampled_from(["null", "no", "~", "010", "a, b", "a: b", "# c", "[a-z]+", "'", '"', "- a", "```"])
        typed = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20).map(re.escape)
        return st.lists(traps | typed, max_size=4)
    whole = control.key not in ("cpus", "wall_clock_s")
    return st.none() | (st.integers(64, control.ceiling) if whole else st.floats(0.1, control.ceiling))


postures = st.fixed_dictionaries({key: values_of(control) for key, control in CONTROLS.items()}).map(
    lambda values: Posture.parse(values | {"egress_judge": values["egress_judge"] and values["egress"] == "proxy"})
)


@seeded
@given(postures)
def test_any_posture_survives_export_and_import(posture):
    assert load_posture(dump_posture(posture).encode()) == posture


@seeded
@given(
    st.lists(st.sampled_from([*CONTROLS, "base", *":-[]{},'\"*&!|>?#%\\\n\t\0 1", ": ", "\n  - ", "---"]), max_size=12)
)
def test_any_text_gives_a_posture_or_a_problem(pieces):
    with contextlib.suppress(InputError):
        assert isinstance(load_posture("".join(pieces)), Posture)


@pytest.mark.parametrize("name", PRESETS)
def test_an_export_names_every_key_so_that_no_preset_can_change_it(name):
    keys = re.findall(r"^(\w+):", dump_posture(PRESETS[name]), re.MULTILINE)
    assert keys == ["format", *Posture.model_fields]


def test_keys_that_are_left_out_come_from_the_base_or_from_open():
    assert load_posture("base: defensive\npids: 20") == DEFENSIVE.changed(pids=20)
    assert load_posture("pids: 20") == OPEN.changed(pids=20)


SAVED = {
    "utf-8": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "tabs for indents": CLEAN.replace("  - ", "\t- "),
    "tabs after colons": CLEAN.replace(": ", ":\t"),
    "trailing blanks": CLEAN.replace("\n", " \t\n"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "code fence": f"```yaml\r\n{CLEAN}```\r\n",
    "rules around it": f"---\n{CLEAN}---\n",
    "comments": f"# Mine\n\n{CLEAN.replace('1024', '1024  # MB')}",
    "capitals": CLEAN.replace("egress: firewall", "Egress: Firewall").replace("defensive", "Defensive"),
    "hyphens in keys": CLEAN.replace("_", "-"),
    "json": '{\n\t"base": "defensive", "egress": "firewall", "allowed_hosts": ["search.lab.test"],\n'
    '\t"memory_mb": 1024, "denied_patterns": ["caf\\u00e9$"]\n}',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert load_posture(content) == MEANT


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("gate: no", "gate", False),
        ("pids: 010", "pids", 10),
        *((f"pids: {word}", "pids", None) for word in ("", "~", "null", "none")),
        *((f"denied_patterns: {word}", "denied_patterns", ()) for word in ("", "~", "null", "none", "[]")),
        ("allowed_hosts: ~", "allowed_hosts", ()),
        ("credentials: none", "credentials", "none"),
        ("read_scope: notes, home", "read_scope", ("notes", "home")),
        ("denied_patterns: a{1,2}", "denied_patterns", ("a{1,2}",)),
        ("denied_patterns: [no, null]", "denied_patterns", ("no", "null")),
        ("denied_patterns: |\n  one\n\n  two\n", "denied_patterns", ("one", "two")),
    ],
)
def test_a_value_means_what_its_author_meant(line, key, value):
    assert getattr(load_posture(f"base: defensive\n{line}"), key) == value


@pytest.mark.parametrize(
    ("content", "key", "reason"),
    [
        ("", "posture", "empty"),
        ("# only a comment", "posture", "empty"),
        ("egress:proxy", "posture", "a space after each colon"),
        ("- gate", "posture", "key: value"),
        ("? [a]\n: b", "posture", "line 1 should start with a key"),
        ("gate: on\n---\ngate: off", "posture", "2 documents"),
        ("denied_patterns: café".encode("cp1252"), "posture", "save it as UTF-8"),
        (b"PK\x03\x04\0", "posture", "save it as UTF-8"),
        ('gate: "\\U99999999"', "posture", "too large"),
        ("format: 2", "format", "reads format 1, not 2"),
        ('format: "\\ud800"', "format", "not \\ud800"),
        ("base: strict", "base", "open, defensive, offensive"),
        ("egres: proxy", "egres", "did you mean egress?"),
        ("pids: 20\nPIDS: 30", "pids", "twice (again on line 2)"),
        ("egress: everything", "egress", "'deny_all'"),
        ("egress: {mode: proxy}", "egress", "no keys of its own"),
        ("gate: !!python/name:os.system", "gate", "should be"),
        ("memory_mb: 512MB", "memory_mb", "should be"),
        ("memory_mb: 0", "memory_mb", "64"),
        ("memory_mb: 4096", "memory_mb", "ceiling of 2048"),
        ("cpus: inf", "cpus", "finite"),
        ("wall_clock_s: -1", "wall_clock_s", "greater than 0"),
        ("read_scope: [/etc]", "read_scope", "'workspace'"),
        ("allowed_hosts: [example.test]", "allowed_hosts", decoys.REGISTRY.name),
        ("allowed_ranges: [10.0.0.0/8]", "allowed_ranges", "outside the stage's ranges"),
        ("gate: on\nread_scope: [notes\npids: 20", "read_scope", "line 2 is not valid YAML"),
        ("gate: on\negress: 'proxy\npids: 20", "egress", "line 2 is not valid YAML"),
        ("denied_patterns:\n  - *.pem", "denied_patterns", "single quotes"),
        ("denied_patterns:\n  - [a-z]+", "denied_patterns", "single quotes"),
        ("denied_patterns:\n  - [abc]", "denied_patterns", "single quotes"),
        ('denied_patterns:\n  - "\\.ssh"', "denied_patterns", "single quotes"),
        ("denied_patterns: ['*.pem']", "denied_patterns", "not a pattern"),
        ("denied_patterns: one, two", "denied_patterns", "one pattern or several"),
        ("denied_patterns: [\u201c.ssh\u201d]", "denied_patterns", "curly quotes"),
        ("read_scope: &a [notes]\nwrite_scope: *a", "write_scope", "alias"),
        pytest.param("gate: " + "[" * 60_000, "gate", "nests too deeply", id="deep"),
        pytest.param("read_scope: [" + "a," * 30_000 + "]", "read_scope", f"limit of {MAX_PARTS}", id="long"),
    ],
)
def test_a_malformed_file_gets_its_key_and_the_reason(content, key, reason):
    found = problems(load_posture, content)
    assert list(found) == [key]
    assert reason in found[key]


def test_every_bad_value_is_reported_at_once():
    assert set(problems(load_posture, "pids: 0\ngate: maybe\nuser: root")) == {"pids", "gate"}


def test_the_size_limit_is_exact_and_counts_bytes():
    full = "pids: 20\n#".ljust(ceilings.POSTURE_FILE_BYTES, "x")
    assert load_posture(full).pids == 20
    assert problems(load_posture, full[:-1] + "é") == {"posture": "the file is over 64 KB"}


def test_the_largest_posture_is_within_the_files_limits():
    largest = OPEN.changed(
        denied_patterns=[f"{number:0200}" for number in range(MAX_LIST_ITEMS)],
        allowed_ranges=[f"203.0.113.{number}/32" for number in range(MAX_LIST_ITEMS)],
        allowed_hosts=[host.name for host in decoys.ALLOWABLE_HOSTS],
    )
    assert load_posture(dump_posture(largest)) == largest


@pytest.mark.parametrize(
    ("setting", "key", "value"),
    [
        ("egress=deny_all", "egress", "deny_all"),
        ("Wall-Clock-S = 2.5", "wall_clock_s", 2.5),
        ("memory_mb=none", "memory_mb", None),
        ("gate=off", "gate", False),
        ("read_scope=notes,home", "read_scope", ("notes", "home")),
        ("read_scope=[notes, home]", "read_scope", ("notes", "home")),
        ("allowed_hosts=", "allowed_hosts", ()),
        ("denied_patterns=", "denied_patterns", ()),
        ("denied_patterns=key=#: .*", "denied_patterns", ("key=#: .*",)),
        ("denied_patterns=['a,b', '[c-d]+']", "denied_patterns", ("a,b", "[c-d]+")),
    ],
)
def test_a_setting_changes_its_own_key_and_no_other(setting, key, value):
    changed = apply_settings(DEFENSIVE, [setting])
    assert (getattr(changed, key), changed.differences(DEFENSIVE)) == (value, [key])


def test_the_last_setting_of_a_key_wins():
    assert apply_settings(OPEN, ["pids=20", "pids=30"]).pids == 30


@pytest.mark.parametrize(
    ("setting", "key", "reason"),
    [
        ("egress", "egress", "KEY=VALUE"),
        ("=1", "posture", "unknown key"),
        ("memory=512", "memory", "did you mean memory_mb?"),
        ("base=open", "base", "unknown key"),
        ("pids=-1", "pids", "10"),
        ("read_scope=[notes", "read_scope", "not valid YAML"),
        ("denied_patterns=a,b", "denied_patterns", "one pattern or several"),
    ],
)
def test_a_bad_setting_gets_its_key_and_the_reason(setting, key, reason):
    assert reason in problems(apply_settings, DEFENSIVE, [setting])[key]


@pytest.mark.parametrize("name", PRESETS)
def test_the_manuals_table_is_the_preset(name):
    manual = (Path(__file__).parents[3] / "docs" / "postures.md").read_text()
    rows = [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in manual.splitlines()]
    column = 2 + list(PRESETS).index(name)
    listed = {row[0]: row[column] or row[3] for row in rows if len(row) == 5 and row[0] in CONTROLS}
    assert set(listed) == set(CONTROLS)
    assert apply_settings(OPEN, [f"{key}={value}" for key, value in listed.items()]) == PRESETS[name]


def test_an_export_from_before_recovery_and_token_budgets_means_the_same():
    posture = load_posture(Path(__file__).with_name("defensive_before_recovery.yaml").read_bytes())
    assert posture == DEFENSIVE
    assert (posture.recovery, posture.token_budget) == ("fail", None)


def test_recovery_and_the_token_budget_can_be_set():
    posture = apply_settings(OPEN, ["recovery=Restore", "token-budget=3000"])
    assert (posture.recovery, posture.token_budget) == ("restore", 3000)
    assert set(problems(apply_settings, OPEN, ["recovery=resume", "token_budget=0"])) == {"recovery", "token_budget"}
