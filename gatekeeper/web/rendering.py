"""The Jinja environment. Everything is escaped, and a misspelt name is an error."""

from __future__ import annotations

import time
from datetime import datetime
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gatekeeper.core.clock import now
from gatekeeper.core.formats import ago, dollars, elapsed, seconds_between
from gatekeeper.core.resources import shipped
from gatekeeper.core.text import printable
from gatekeeper.policy.names import approved_by, count, ticket_name
from gatekeeper.policy.problem import Advice, Command
from gatekeeper.sandbox.admission import host_to_allow
from gatekeeper.web.advice import as_html
from gatekeeper.web.markup import growing_markdown, markdown

TEMPLATES = shipped("templates") / "web"


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


def macro(template: str, name: str, *arguments: Any) -> Markup:
    return Markup(getattr(_environment.get_template(template).module, name)(*arguments))


def compile_templates() -> None:
    """Or the first visit to each page would wait for it."""
    for name in _environment.list_templates(extensions=["html"]):
        _environment.get_template(name)


def _shown(value: object) -> object:
    """Control characters, and those that reorder text, are spelled out wherever a plain string is shown."""
    if isinstance(value, Advice):
        return as_html(value)
    return printable(value) if type(value) is str else value


def _ago(timestamp: str) -> Markup:
    exact = f"{timestamp[:10]} {timestamp[11:16]} UTC"
    shown = timestamp[:10] if seconds_between(timestamp, now()) > 30 * 86400 else ago(timestamp)
    return Markup('<time datetime="{}" title="{}">{}</time>').format(timestamp, exact, shown)


def _ahead(moment: float) -> Markup:
    """The reader's clock may be in another zone than the server's, so the exact time names its own."""
    then = datetime.fromtimestamp(moment).astimezone()
    hours, minutes = divmod(max(round((moment - time.time()) / 60), 1), 60)
    shown = f"in {f'{hours}h ' if hours else ''}{minutes}m, at {then:%H:%M %Z}"
    return Markup('<time datetime="{}">{}</time>').format(then.isoformat(timespec="seconds"), shown)


_environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(Command=Command, approved_by=approved_by)
_environment.filters.update(
    ago=_ago,
    host_to_allow=host_to_allow,
    ahead=_ahead,
    money=lambda amount: dollars(amount) if amount else "",
    duration=elapsed,
    markdown=markdown,
    growing_markdown=growing_markdown,
    counted=count,
    ticket_name=ticket_name,
)
