"""A file of code, with its comments or its strings blanked in place, so that offsets and lines stay true."""

from __future__ import annotations

import re
from functools import cached_property

from gatekeeper.flags.contents import LineNumbers
from gatekeeper.flags.languages import comments_and_strings

# All but white space, semicolons and trailing commas. Strings keep theirs.
_MEANING = re.compile(r"""[^\s;,"']++|"[^"\n]*+"?|'[^'\n]*+'?|,(?!\s*+(?:[)\]}]|\Z))""")


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.text = text
        self.lines = LineNumbers(text)
        self._path = path

    @cached_property
    def code(self) -> str:
        """Neither comments nor strings."""
        return comments_and_strings(self._path).sub(blank, self.text)

    @cached_property
    def uncommented(self) -> str:
        return comments_and_strings(self._path).sub(
            lambda match: blank(match) if _is_comment(match) else match[0], self.text
        )

    @cached_property
    def unquoted(self) -> str:
        """Code and comments."""
        return comments_and_strings(self._path).sub(
            lambda match: match[0] if match[0].startswith(("#", "//", "/*")) else blank(match), self.text
        )


def blank(match: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in match[0].split("\n"))


def compact(text: str) -> str:
    """The same however a formatter lays it out."""
    return "".join(_MEANING.findall(text)).replace("'", '"')


def _is_comment(match: re.Match[str]) -> bool:
    if match[0].startswith(('"""', "'''")):  # a docstring
        before = match.string[max(0, match.start() - 100) : match.start()].rstrip()
        return not before or (before.endswith(":") and not before.endswith(('":', "':")))
    return match[0].startswith(("#", "//", "/*"))
