import re

import pytest

from labapp.coursework.markdown import rendered


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[a](javascript:alert(1))",
        "[a](JaVa&#x53;cript:alert(1))",
        "[a](data:image/png;base64,AAAA)",
        "<vbscript:alert(1)>",
        "[a]\n\n[a]: javascript:alert(1)",
        '```"><script>\ncode\n```',
    ],
)
def test_markdown_carries_no_script(markdown):
    assert set(re.findall(r"<(\w+[^>]*)>", rendered(markdown))) <= {"p", "pre", "code", 'a rel="noopener noreferrer"'}


def test_links_work_and_images_fetch_nothing():
    html = rendered("[a](https://docs.lab.test/) ![b](https://docs.lab.test/b.png)")
    assert 'href="https://docs.lab.test/"' in html
    assert "<img" not in html


@pytest.mark.parametrize(
    ("markdown", "top_level", "levels"),
    [
        ("# a\n## b\n# c", 3, "343"),
        ("#### a\n# b\n###### c\n### d", 2, "2233"),
        ("a\n===\n> ## b\n### c", 5, "566"),
    ],
)
def test_headings_stay_below_the_pages_own_and_skip_no_level(markdown, top_level, levels):
    assert "".join(re.findall(r"<h(\d)>[a-d]</h\1>", rendered(markdown, top_level))) == levels


def test_a_table_has_a_box_to_scroll_in():
    assert re.match(r'<div [^>]*class="table-wrap"[^>]*><table>', rendered("| a |\n| - |\n| b |"))


def test_only_short_code_is_kept_on_one_line():
    assert '<code class="whole">--read-only</code>' in rendered("Use `--read-only`.")
    assert "<code>" in rendered(f"`{'long ' * 10}`")
