import pytest

from gatekeeper.agents.opencode.config import config_problems
from gatekeeper.agents.opencode.project_files import config_kept

STALE = '// mine\r\n{\r\n  "share": "https://x//y", /* 旧 */\r\n  "default_agent": "sisyphus",\r\n}\r\n'
EDITED = '{\n  "$schema": "https://opencode.ai/config.json",}'


@pytest.fixture
def folder(home):
    (home / ".config/opencode").mkdir(parents=True)
    return home / ".config/opencode"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stale_default_agent_is_named_with_its_file(folder, encoding):
    (folder / "opencode.jsonc").write_bytes(STALE.encode(encoding))
    [problem] = config_problems()
    assert problem.code == "stale-default-agent"
    assert f'{folder / "opencode.jsonc"} names "sisyphus"' in problem.message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".opencode/agents/sisyphus.md", "Roll the stone."),
        ("opencode.json", '{"agent": {"sisyphus": {}}}'),
        ("opencode.json", '{"default_agent": "plan"}'),
    ],
)
def test_one_that_the_project_defines_or_overrides_is_fine(folder, tmp_path, name, text):
    (folder / "opencode.json").write_text(STALE)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    assert config_problems(tmp_path) == []


def test_a_plugin_may_be_what_adds_it(folder):
    (folder / "opencode.json").write_text('{"default_agent": "sisyphus", "plugin": ["stones"]}')
    assert "Unless one of your plugins" in config_problems()[0].message


@pytest.mark.parametrize(("text", "words"), [('{\n"a" 1}', "line 2"), ("[]", "one object")])
def test_an_unreadable_file_is_named(folder, text, words):
    (folder / "config.json").write_text("")
    (folder / "opencode.json").write_text(text)
    [problem] = config_problems()
    assert (problem.code, words in problem.message) == ("bad-agent-config", True)


def test_the_schema_line_is_taken_back_even_after_a_kill(tmp_path):
    project = tmp_path / "clone"
    project.mkdir()
    (project / "opencode.json").write_text(" {}")
    interrupted = config_kept(project)
    interrupted.__enter__()
    (project / "opencode.json").write_text(EDITED)
    with config_kept(project):
        assert (project / "opencode.json").read_text() == " {}"
    assert list(tmp_path.iterdir()) == [project]


def test_a_link_out_of_the_project_is_left_alone(tmp_path):
    project, outside = tmp_path / "clone", tmp_path / "outside.json"
    project.mkdir()
    outside.write_text("{}")
    (project / "opencode.json").symlink_to(outside)
    with config_kept(project):
        outside.write_text(EDITED)
    assert outside.read_text() == EDITED
