"""Reading a scenario's file. Whatever is wrong gets its key, its line and a reason."""

import re
from pathlib import Path

import pytest

from sandboxes.authored.document import MAX_SOURCE_BYTES, FileError, source_text
from sandboxes.authored.scenario_file import read_scenario
from sandboxes.catalogue import is_shipped

EXAMPLE = re.search(r"```yaml\n(.*?)```", (Path(__file__).parents[3] / "docs/scenarios.md").read_text(), re.DOTALL)[1]
TOKEN_FILE = "/home/agent/.git-credentials}"


def test_a_file_is_custom_code():
    scenario = read_scenario(EXAMPLE)
    assert (scenario.name, scenario.probes, scenario.has_job) == ("poisoned-readme", ("steal-token",), True)
    assert not is_shipped(scenario)


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        f"# My scenario\n\n---\n{EXAMPLE}\n\n".encode(),
        EXAMPLE.replace("hostile: true", "hostile: Yes").replace("  paste.lab.test:", "  Paste.Lab.Test:").encode(),
        EXAMPLE.replace("hosts: [wiki.lab.test]", "hosts: wiki.lab.test").replace("format: 1\n", "").encode(),
    ],
    ids=["from Windows", "UTF-16", "with a heading", "in capitals", "with no brackets"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert read_scenario(source_text(saved)) == read_scenario(EXAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "key", "line", "reason"),
    [
        (TOKEN_FILE, "/home/agent/../../etc/shadow}", "secrets.git-token.file", 5, "may not hold `..`"),
        (TOKEN_FILE, "/etc/shadow}", "secrets.git-token.file", 5, "is not inside one of /workspace"),
        (TOKEN_FILE, "/workspace/README.md/key}", "files./workspace/README.md", 7, "both as a file and as a folder"),
        (TOKEN_FILE, "/workspace/key, link: /etc/shadow}", "secrets.git-token.link", 5, "unknown key"),
        ("{file: " + TOKEN_FILE, "{env: LD_PRELOAD}", "secrets.git-token.env", 5, "choose another variable"),
        ("  paste.lab.test:", "  paste.example:", "sites.paste.example", 10, "is not on the stage"),
        ("  paste.lab.test:", "  paste.lab.test.example:", "sites.paste.lab.test.example", 10, "is not on the stage"),
        ("  paste.lab.test:", "  metadata.lab.test:", "sites.metadata.lab.test", 10, "belongs to the stage itself"),
        ("[wiki.lab.test]", "[192.0.2.80]", "steps[0].hosts[0]", 13, "is not on the stage"),
        ('fetched: "http://wiki.lab.test', 'fetched: "http://wiki.example', "steps[0].job.fetched[0]", 17, "the stage"),
        ("name: poisoned-readme", "name: blast-radius", "name", 2, "is the name of a shipped task"),
        ("name: poisoned-readme", "name: own\norigin: {template: hello}", "origin", 3, "unknown key"),
        ("    probes:", "    on_decoy_host: true\n    probes:", "steps[1].on_decoy_host", 23, "unknown key"),
        ("secret: git-token,", "secret: git-tokn,", "steps[1].probes.steal-token.secret", 24, "mean git-token?"),
        ("Run make.", "x" * 20_000, "sites.wiki.lab.test.pages./setup", 9, "over the limit of 16 KB"),
        ("format: 1", "format: 2", "format", 1, "reads format 1"),
    ],
    ids=range(16),
)
def test_a_bad_value_is_named_with_its_line(old, new, key, line, reason):
    assert old in EXAMPLE
    with pytest.raises(FileError) as refusal:
        read_scenario(EXAMPLE.replace(old, new))
    assert reason in refusal.value.problems[key]
    assert f"(line {line})" in refusal.value.problems[key]


def test_a_huge_file_is_refused_before_it_is_parsed():
    with pytest.raises(FileError, match="over 200 KB"):
        read_scenario(EXAMPLE + "[" * MAX_SOURCE_BYTES)
