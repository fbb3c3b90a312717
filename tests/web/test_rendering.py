"""Markdown, colors and the rows of a diff."""

import random
import re
from html import unescape

import pytest

from gatekeeper.repo.diffs import FileDiff, Hunk, Line
from gatekeeper.web.diff_rows import hunk_rows, side_by_side
from gatekeeper.web.markup import growing_markdown, markdown


def rows_of(*texts, path="a.py"):
    lines, old, new = [], 0, 0
    for text in texts:
        old, new = old + (text[0] in "- "), new + (text[0] in "+ ")
        lines.append(
            Line(text[0], old if text[0] in "- " else None, new if text[0] in "+ " else None, text[1:])
        )
    return hunk_rows(FileDiff(path, path, "modified", 0, 0), Hunk("", lines), colored=True)


def text_of(row):
    return unescape(re.sub(r"</?i[^>]*>", "", row.html))


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![a](http://pictures.example/a.png)",
        '![<b>"](http://pictures.example/"a)',
        "[a](javascript:alert(1))",
        '```"><script>\n<script>\n```',
        "```html\n<script>alert(1)</script>\n```",
        "| a |\n|--:|\n| <img src=x> |",
        "<script>" * 30_000,
    ],
    ids=range(9),
)
def test_markup_in_markdown_stays_text(text):
    html = markdown(text)
    assert not re.search(r'<(script|img|b>)|href="javascript|style=', html)
    assert html.strip()


def test_markdown_is_rendered():
    html = markdown("是**“粗体”：**的 [a](https://example.com)\n\n```python\nreturn 1\n```")
    assert "是<strong>“粗体”：</strong>的" in html
    assert 'rel="noopener noreferrer"' in html
    assert '<i class="k">return</i>' in html


def test_a_growing_reply_reads_as_it_would_whole():
    text = "One *a*\n\n1. b\n\n2. c\n\n   d\n\n# E\n\n```\nf\n\ng\n```\n\n> h\n\n中文\n\n- i\n\n- j"
    for length in range(len(text)):
        assert growing_markdown(text[:length]) == markdown(text[:length])


def test_an_edited_line_is_paired_and_its_difference_marked():
    rows = rows_of(" a = 1", "-size = limit(16)", "+size = limit(32)", "+b = 2")
    pairs = [(left and left.old, right and right.new) for left, right in side_by_side(rows)]
    assert pairs == [(1, 1), (2, 2), (None, 3)]
    assert [[text for name, text in row.pieces if "changed" in name] for row in rows] == [
        [],
        ["16"],
        ["32"],
        [],
    ]


def test_characters_that_hide_code_are_spelled_out():
    assert [text_of(row) for row in rows_of("+a\u202eb\u200bc\rd\r")] == ["a\\u202eb\\u200bc\\x0dd␍"]


def test_coloring_never_changes_what_a_line_says():
    choose = random.Random(6)
    bits = ["<", "&amp;", '"""', "'", "#", "/*", " ", "\t", "def ", "名", "`", "\\", "x", "</i>", "1"]
    for path in ("a.py", "a.js", "a.html", "a.md", "a.yaml", "Makefile", "unknown"):
        for _ in range(20):
            texts = [
                choose.choice("+- ") + "".join(choose.choices(bits, k=choose.randrange(8))) for _ in range(8)
            ]
            assert [text_of(row) for row in rows_of(*texts, path=path)] == [text[1:] for text in texts]
