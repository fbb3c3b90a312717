"""Markdown from agents and people. HTML in it stays text, and images become links, so nothing is fetched."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

from gatekeeper.core.text import printable
from gatekeeper.web.highlight import highlight_block

LONGEST = 200_000
_CJK = re.compile("[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]")
_NEW_PARAGRAPH = re.compile(r"\n\n(?=[\w#])(?!\d+([.)]|$))")  # never the next item of a list
_OUTSIDE = {"target": "_blank", "rel": "noopener noreferrer"}


def markdown(text: str) -> Markup:
    if len(text) > LONGEST:
        return Markup('<pre class="wrap">{}</pre>').format(printable(text))
    return Markup(_parser.render(printable(text)))


def growing_markdown(text: str) -> Markup:
    """For a reply that is still arriving: its finished paragraphs are not parsed again with every word."""
    starts = [match.end() for match in _NEW_PARAGRAPH.finditer(text)] if len(text) <= LONGEST else []
    finished = text[: starts[-1]] if starts else ""
    if not finished or finished.count("```") % 2 or "~~~" in finished:
        return markdown(text)
    return _finished_markdown(finished) + markdown(text[len(finished) :])


_finished_markdown = lru_cache(maxsize=16)(markdown)


def _link(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(_OUTSIDE)
    return self.renderToken(tokens, index, options, env)


def _image(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    address = tokens[index].attrs["src"]
    label = f"[image: {tokens[index].content or address}]"
    return str(Markup('<a href="{}" target="{target}" rel="{rel}">{}</a>').format(address, label, **_OUTSIDE))


def _cell(self: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """The content security policy forbids the inline style that would align it."""
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = str(style).replace("text-align:", "align-")
    return self.renderToken(tokens, index, options, env)


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark ends bold after punctuation only before a space, and Chinese and Japanese have none."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    if state.src[start : state.pos] == "**" and _CJK.search(before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


@lru_cache(maxsize=64)  # a streamed reply is rendered again and again, with the same finished blocks
def _code(code: str, language: str, _: str) -> str:
    return highlight_block(code, language)


_parser = MarkdownIt("js-default", {"highlight": _code, "breaks": True})
_parser.inline.ruler.at("emphasis", _emphasis)
for _name, _rule in (("link_open", _link), ("image", _image), ("th_open", _cell), ("td_open", _cell)):
    _parser.add_render_rule(_name, _rule)
