"""The manual names every command and option, has one row for each key and code, and its links lead somewhere."""

import ast
import dataclasses
import re
import tomllib
from functools import cache
from pathlib import Path

import click
import pytest

from gatekeeper.cli.main import cli
from gatekeeper.core.config import Config, SandboxConfig
from gatekeeper.core.config_file import all_keys
from gatekeeper.policy.names import FLAGS, SIGNALS
from gatekeeper.sandbox.limits import Limits

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
}
CODE_HEADINGS = ("Code", "Flag", "Signal")  # of the first column of a table that defines codes
PROBLEMS = {"Problem", "GateError", "Notice", "Wait", "Refused", "ProviderFailure", "Unreachable"}


def commands(group=cli, prefix=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*prefix, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*prefix, name))


def table_rows():
    """Each row's page, the heading of its table's first column, and its cells."""
    for page, text in PAGES.items():
        for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
            head, _, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines())
            yield from ((page.name, head[0], row) for row in rows)


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def key_homes():
    """A row defines a key if its table is headed "Key", or if its first cell is nothing but keys."""
    homes, keys = {}, set(all_keys())
    for page, heading, (first, *_) in table_rows():
        if re.match(r"Key\b", heading) or (
            heading != "Field" and set(first.replace("`", "").split(", ")) <= keys
        ):
            for key in quoted(first):
                homes.setdefault(key, []).append(page)
    return homes


def code_homes():
    homes = {}
    for page, heading, (first, *_) in table_rows():
        for code in quoted(first) if heading in CODE_HEADINGS else ():
            homes.setdefault(code, []).append(page)
    return homes


def field_of(key):
    kind = Config
    for name in key.replace(".NAME", "").split("."):
        field = next(each for each in dataclasses.fields(kind) if each.name.rstrip("_") == name)
        kind = field.metadata.get("section") or field.metadata.get("named")
    return field


@cache
def source_nodes():
    files = (ROOT / "gatekeeper").rglob("*.py")
    trees = (ast.parse(path.read_bytes()) for path in files)
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call | ast.Constant)]


def code_arguments():
    """What stands for the code wherever a problem is made, also by a subclass or by `but(code=...)`."""
    for call in (node for node in source_nodes() if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        if name in PROBLEMS or (name == "__init__" and len(call.args) > 1):
            yield from call.args[:1]
        yield from (keyword.value for keyword in call.keywords if keyword.arg == "code")


def texts(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def refusals():
    verdict = ast.parse((ROOT / "gatekeeper" / "policy" / "verdict.py").read_bytes())
    return texts(node.elts[0] for node in ast.walk(verdict) if isinstance(node, ast.Tuple))


def browser_codes():
    scripts = (path.read_text(encoding="utf-8") for path in (ROOT / "templates").rglob("*.js"))
    return {code for script in scripts for code in re.findall(r'\bcode: "([a-z-]+)"', script)}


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


def test_every_key_has_one_row_and_no_row_names_another():
    assert key_homes() == {key: ["configuration.md"] for key in all_keys()}


@pytest.mark.parametrize("key", list(all_keys()))
def test_a_keys_row_has_its_default(key):
    (shown,) = (row[1] for _, heading, row in table_rows() if heading == "Key" and row[0] == f"`{key}`")
    field = field_of(key)
    default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    if key == "sandbox.max_processes":  # it is filled in later, with the limits that follow the machine
        default = Limits.of(SandboxConfig(), ROOT).processes

    if literal := re.fullmatch(r"`([^`]+)`", shown):
        assert field.metadata["reader"](tomllib.loads(f"value = {literal[1]}")["value"]) == default
    elif shown == "required":
        assert default is dataclasses.MISSING
    else:  # words, such as "none" or "the agent's own", stand only for a value that is not set
        assert default in (None, "", ())


def test_no_code_has_two_rows():
    assert {code: pages for code, pages in code_homes().items() if len(pages) > 1} == {}


def test_every_code_has_a_row():
    codes = (texts(code_arguments()) | browser_codes()) - {""}
    assert len(codes) > 200
    assert sorted(codes - code_homes().keys()) == []


def test_refusals_flags_and_signals_have_their_rows_in_their_own_pages():
    assert {"not-approved", "check-failed"} <= refusals()
    wanted = {code: ["landing-rule.md"] for code in refusals()}
    wanted |= {code: ["flags.md"] for code in (*FLAGS, *SIGNALS)}
    homes = code_homes()
    assert {code: homes.get(code) for code in wanted} == wanted


def test_no_row_names_a_code_that_the_source_lacks():
    """Many reach their problem through a variable, so any string counts. Some are built, as f"hook-{state}"."""
    words = texts(source_nodes())
    prefixes = texts(node.values[0] for node in code_arguments() if isinstance(node, ast.JoinedStr))
    built = {prefix + word for prefix in prefixes for word in words}
    limits = {word.replace("_", "-") for word in words if word.startswith("max_")}  # named after their keys
    assert sorted(code_homes().keys() - words - built - limits - browser_codes()) == []


def test_the_architecture_page_has_the_packages_in_their_layers():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    shown = [" | ".join(quoted(row[0])) for _, heading, row in table_rows() if heading == "Package"]
    assert shown == layers


def test_the_files_that_the_architecture_page_names_are_there():
    paths = set(re.findall(r"\.?\b\w+(?:/\w+)+\.py\b", PAGES[ROOT / "docs" / "architecture.md"]))
    assert len(paths) > 20
    assert [
        path for path in paths if not any((top / path).is_file() for top in (ROOT, ROOT / "gatekeeper"))
    ] == []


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
