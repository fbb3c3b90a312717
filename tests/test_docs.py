"""The manual names every command, option, key and code, and its links lead somewhere."""

import ast
import re
from pathlib import Path

import click
import pytest

from gatekeeper.cli.main import cli
from gatekeeper.core.config_file import all_keys
from gatekeeper.policy.names import FLAGS

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
}
MANUAL = "\n".join(PAGES.values())


def commands(group=cli, prefix=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*prefix, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*prefix, name))


def codes_given_to(*constructors):
    """Every literal first argument of these calls, anywhere in the source."""
    calls = (
        node
        for path in (ROOT / "gatekeeper").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in constructors and node.args
    )
    return {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}


@pytest.mark.parametrize(
    ("words", "command"),
    list(commands()),
    ids=lambda value: " ".join(value) if isinstance(value, tuple) else "",
)
def test_every_command_has_help_and_is_in_the_manual_with_its_options(words, command):
    assert command.help
    assert len(words) > 1 or "Example" in command.help
    pages = [text for text in PAGES.values() if re.search(rf"(gatekeeper |`){words[0]}\b", text)]
    assert any(re.search(rf"({words[0]} |`|gatekeeper ){words[-1]}\b", text) for text in pages)
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    assert [one.opts for one in options if not one.help] == []
    assert [
        one.opts for one in options if not any(re.search(rf"{name}\b", " ".join(pages)) for name in one.opts)
    ] == []


def test_every_key_is_in_the_configuration_page():
    page = PAGES[ROOT / "docs" / "configuration.md"]
    assert [key for key in all_keys() if f"| `{key}` |" not in page] == []


def test_every_refusal_and_flag_is_in_its_page():
    verdict = ast.parse((ROOT / "gatekeeper" / "policy" / "verdict.py").read_bytes())
    firsts = [node.elts[0] for node in ast.walk(verdict) if isinstance(node, ast.Tuple)]
    refusals = {first.value for first in firsts if isinstance(first, ast.Constant)} - {None}
    assert {"not-approved", "check-failed"} <= refusals
    assert [
        code for code in refusals if f"| `{code}` |" not in PAGES[ROOT / "docs" / "landing-rule.md"]
    ] == []
    assert [code for code in FLAGS if f"`{code}`" not in PAGES[ROOT / "docs" / "flags.md"]] == []


def test_every_error_code_is_in_the_manual():
    codes = codes_given_to("GateError", "Problem", "Notice")
    assert len(codes) > 50
    assert sorted(code for code in codes if f"`{code}`" not in MANUAL) == []


def test_every_link_leads_to_a_page_and_heading():
    broken = []
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
            name, _, anchor = target.partition("#")
            path = (page.parent / name).resolve() if name else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not path.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, target))
    assert broken == []
