"""Next steps, as the terminal and the browser each give them."""

import ast
import json
import re
from pathlib import Path

import pytest

from gatekeeper.policy.problem import Advice, Command, Problem, Shell, pack, unpack
from gatekeeper.web import advice

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT / "gatekeeper").as_posix(): ast.parse(path.read_bytes())
    for path in (ROOT / "gatekeeper").rglob("*.py")
}
OPTION = re.compile(r"(?<![\w-])--[a-z]")
# No button leads to these. The last two are about starting the server itself.
TERMINAL_ONLY = (
    "cli/",
    "install/",
    "upstream/",
    "workers/",
    "web/address.py",
    "web/guard.py",
    "runs/tool_access.py",
)


def is_call(node, *names):
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") in names


def texts(node):
    """The strings that can reach the browser as they are written."""
    if is_call(node, "Advice") and node.keywords:
        yield from texts(node.keywords[0])
    elif isinstance(node, ast.JoinedStr):
        yield "".join(each.value if isinstance(each, ast.Constant) else "X" for each in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not is_call(node, "Command", "Shell") and not isinstance(getattr(node, "value", 0), ast.Constant):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)
    elif not isinstance(node, ast.Expr | ast.Call):
        yield from texts(node.value)


def test_obeying_two_commands_changes_only_the_gate_that_was_named(world, tmp_path):
    other = world.copy_to(tmp_path / "other")
    other.land({"package.json": '{"scripts": {"test": "true"}}', "package-lock.json": "{}"})
    ticket = other.ticket({"a.txt": "a"})
    before = world.json("config", "get")
    said = world.fails("no-check", "--gate", other.gate, "check", ticket).err
    assert " && " in said
    world.obey(said)
    assert world.json("config", "get") == before
    changed = other.json("config", "get")
    assert changed["runner"]["setup"] and changed["checks"]


def test_no_words_that_can_reach_the_browser_name_an_option():
    said = [
        (name, text)
        for name, tree in SOURCES.items()
        if not name.startswith(TERMINAL_ONLY)
        for text in texts(tree)
        if re.search(r"^[A-Z][a-z]+ |[a-z]\.$|[a-z]\. [A-Z]", text)
    ]
    assert len(said) > 300
    assert [(name, text) for name, text in said if OPTION.search(re.sub("`git .*?`", "", text))] == []


def test_no_command_names_an_option_in_the_browser():
    calls = [node for tree in SOURCES.values() for node in ast.walk(tree) if is_call(node, "Command")]
    commands = [
        Command(
            *(getattr(each, "value", "") if isinstance(each, ast.Constant) else "T-1" for each in call.args)
        )
        for call in calls
    ]
    assert sum(bool(OPTION.search(command)) for command in commands) > 10
    shown = [advice.as_text(command.aimed_at("/gate")) for command in commands]
    assert [text for text in shown if OPTION.search(text)] == []


def test_no_step_is_a_command_written_as_bare_text():
    """It would not be given --gate."""
    steps = [
        text
        for tree in SOURCES.values()
        for node in ast.walk(tree)
        if is_call(node, "GateError", "Problem") and len(node.args) > 2
        for text in texts(node.args[2])
    ]
    assert len(steps) > 50
    assert [text for text in steps if re.search(r"(^|: |&& )gatekeeper (?!install|--gate)", text)] == []


def test_every_button_that_advice_names_exists():
    pages = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "templates" / "web").glob("*.html"))
    labels = re.findall("“(.*?)”", " ".join(advice.BUTTONS.values()))
    assert labels and [label for label in labels if not re.search(f'[>" ]{label}[<" ]', pages)] == []


@pytest.mark.parametrize(
    ("step", "terminal", "browser"),
    [
        (
            Command("review", "T-2", "--fix"),
            "gatekeeper --gate '/a b' review T-2 --fix",
            "Press “Send to the agent” in T-2's Review tab.",
        ),
        (
            Advice("Do:", Shell("git -C x status"), Command("config set", "key", "a && gatekeeper b")),
            "Do: git -C x status && gatekeeper --gate '/a b' config set key 'a && gatekeeper b'",
            "Do: `git -C x status` then `gatekeeper config set key 'a && gatekeeper b'`",
        ),
        (
            Command("doctor --fix", gate="/own"),
            "gatekeeper --gate /own doctor --fix",
            "On the gate's machine, run `gatekeeper doctor`",
        ),
        (Advice("Next:", Advice("Use --x.", browser="Press X.")), "Next: Use --x.", "Next: Press X."),
    ],
)
def test_a_step_reads_in_each_place_as_it_should_even_after_it_was_stored(step, terminal, browser):
    stored = json.dumps(pack(Problem("code", "Why.", step).as_json()))
    assert json.loads(stored)["next"] == str(step)
    for each in (step, Problem.from_json(unpack(json.loads(stored))).next_step):
        assert (each.aimed_at("/a b"), advice.as_text(each)) == (terminal, browser)


@pytest.mark.parametrize(
    ("text", "aimed"),
    [
        ("gatekeeper log --run R-1", "gatekeeper --gate /g log --run R-1"),
        ("Try it: gatekeeper a && gatekeeper b", "Try it: gatekeeper --gate /g a && gatekeeper --gate /g b"),
        ("Reinstall gatekeeper with pip.", None),
        ("", None),
    ],
)
def test_steps_that_format_1_stored_as_text_still_show(text, aimed):
    step = Problem.from_json(unpack({"code": "code", "message": "Why.", "next": text})).next_step
    assert step == text
    assert (step.aimed_at("/g") if isinstance(step, Advice) else None) == aimed


def test_values_in_advice_stay_text_in_a_page():
    assert "<b>" not in advice.as_html(Advice("<b>", Command("config get", "<b>"), Shell("<b>")))
