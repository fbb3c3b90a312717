import pytest


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("review.approvals", "2", 2),
        ("review.self_approval", "false", False),
        ("checks.tests.run", "pytest -q", "pytest -q"),
        ("checks.tests.run", "true", "true"),
        ("checks.tests.run", '"a"\nversion = 2', '"a"\nversion = 2'),
        ("runner.max_time", "10m", "10m"),
        ("agents.mine.command", '["sh", "-c", "echo 你好"]', ["sh", "-c", "echo 你好"]),
        ("agents.mine.env", '{ PORT = "1" }', {"PORT": "1"}),
        ("agents.mine.env.PORT", "8080", "8080"),
    ],
)
def test_set_reads_toml_or_else_a_string_and_keeps_comments(world, key, typed, value):
    world.cli("config", "set", key, typed)
    assert world.json("config", "get", key) == value
    assert world.config_file.read_text().startswith("# The gate's rules.")


@pytest.mark.parametrize(
    ("key", "typed", "cause"),
    [
        ("review.aprovals", "2", "did you mean review.approvals?"),
        ("review.approvals", "many", "must be a whole number"),
        ("review.approvals", "-1", "must be a whole number"),
        ("version.x", "1", "unknown key"),
        ("", "1", "unknown key"),
    ],
)
def test_a_bad_setting_changes_nothing(world, key, typed, cause):
    before = world.config_file.read_bytes()
    assert cause in world.fails("bad-config", "config", "set", key, typed).err
    assert world.config_file.read_bytes() == before


def test_set_repairs_a_bad_value_and_unset_restores_the_default(world):
    world.config_file.write_bytes(
        b'\xef\xbb\xbfversion = 1\r\nprotected = ["main"]\r\n[review]\r\napprovals = 0\r\n'
    )
    world.cli("config", "set", "review.approvals", "3")
    assert world.cli("config", "get", "review.approvals").out == "3\n"
    world.cli("config", "unset", "review.approvals")
    assert "review.approvals = 1\n" in world.cli("config", "get").out


def test_edit_saves_only_a_valid_file_and_keeps_the_draft(world, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "sed -i s/squash/squish/")
    assert "gate.draft.toml" in world.fails("bad-config", "config", "edit").err
    assert "squish" in (world.gate / "gatekeeper" / "gate.draft.toml").read_text()
    assert world.json("config", "get", "merge.strategy") == "squash"
    monkeypatch.setenv("EDITOR", "sed -i s/squash/merge/")
    world.cli("config", "edit")
    assert world.json("config", "get", "merge.strategy") == "merge"


def test_an_agents_environment_stays_out_of_the_ledger_and_log(world):
    world.cli("config", "set", "agents.opencode.env.PROVIDER", "very-private-value")
    assert "very-private" not in world.cli("audit", "--ledger").out + str(world.log())
