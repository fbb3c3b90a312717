"""Syntax colors, as a few short class names."""

from __future__ import annotations

from functools import cache, lru_cache
from html import escape

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound

Piece = tuple[str, str]  # a class name, perhaps empty, and text

# Lexers are regular expressions, and some take very long over minified or generated text.
_LONGEST_LINE = 500
_LONGEST_TEXT = 400_000
_CLASSES = (
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.String, "s"),
    (Token.Number, "n"),
    (Token.Name.Builtin, "n"),
    (Token.Name.Attribute, "n"),
    (Token.Name.Function, "f"),
    (Token.Name.Class, "f"),
    (Token.Name.Decorator, "f"),
    (Token.Name.Tag, "f"),
    (Token.Generic.Heading, "f"),
    (Token.Generic.Subheading, "f"),
    (Token.Generic.Inserted, "plus"),
    (Token.Generic.Deleted, "minus"),
)


def lexer_for(path: str) -> Lexer | None:
    name = path.rpartition("/")[2]
    stem, _, suffix = name.rpartition(".")
    return _lexer_named(f"file.{suffix}" if stem else name)  # looking one up is slow, so once for each suffix


@lru_cache(maxsize=256)
def _lexer_named(file_name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(file_name)
    return kind(stripnl=False) if kind else None


def color_lines(lines: list[str], lexer: Lexer | None) -> list[list[Piece]]:
    """The pieces of each line. They always spell the line exactly, whatever the lexer does."""
    plain = [[("", line)] for line in lines]
    text = "\n".join(lines) + "\n"
    if lexer is None or len(text) > _LONGEST_TEXT or any(len(line) > _LONGEST_LINE for line in lines):
        return plain
    colored: list[list[Piece]] = [[]]
    for kind, value in lexer.get_tokens(text):
        for index, part in enumerate(value.split("\n")):
            if index:
                colored.append([])
            name, row = _class_of(kind), colored[-1]
            if row and row[-1][0] == name:
                row[-1] = name, row[-1][1] + part
            elif part:
                row.append((name, part))
    spelled = ["".join(part for _, part in row) for row in colored[:-1]]
    return colored[:-1] if spelled == lines else plain


def as_html(pieces: list[Piece]) -> str:
    return "".join(f'<i class="{name}">{escape(text)}</i>' if name else escape(text) for name, text in pieces)


def highlight_block(code: str, language: str) -> str:
    try:
        lexer = find_lexer_class_by_name(language)(stripnl=False) if language else None
    except ClassNotFound:
        lexer = None
    return "\n".join(map(as_html, color_lines(code.removesuffix("\n").split("\n"), lexer)))


@cache
def _class_of(kind: _TokenType) -> str:
    return next((name for parent, name in _CLASSES if kind[: len(parent)] == parent), "")
