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
    said = world.fails("bad-config", "config", "set", key, typed).err
    assert cause in said
    assert "config edit" not in said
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
    monkeypatch.setenv("EDITOR", "sed -i s/squish/merge/")
    assert "unsaved text" in world.cli("config", "edit").err
    assert world.json("config", "get", "merge.strategy") == "merge"


def test_edit_does_not_undo_a_change_made_meanwhile(world, monkeypatch):
    monkeypatch.setattr("click.edit", lambda filename: world.configure(review__approvals=2))
    assert "gate.unsaved.toml" in world.fails("bad-config", "config", "edit").err
    assert world.json("config", "get", "review.approvals") == 2


def test_main_loses_its_protection_neither_by_a_typo_nor_in_silence(world):
    world.fails("no-branch", "config", "set", "protected", '["mian"]')
    world.configure(protected=["main", "trunk"])
    refusal = world.fails("no-branch", "ticket", "new", "Work", "--branch", "trunk")
    world.obey(refusal.err)
    assert "main is no longer protected" in world.cli("config", "set", "protected", '["trunk"]').err
    world.config_file.write_text('version = 1\nprotected = ["mian"]\n')
    assert "guards nothing" in world.fails("no-branch", "doctor").out


def test_an_agents_environment_stays_out_of_the_ledger_and_log(world):
    world.cli("config", "set", "agents.opencode.env.PROVIDER", "very-private-value")
    assert "very-private" not in world.cli("audit", "--ledger").out + str(world.log())


def test_slips_on_the_command_line_are_named(world, monkeypatch):
    assert "checks.py3-11.run?" in world.fails("bad-config", "config", "set", "checks.py3.11.run", "x").err
    assert "goes before the command" in world.try_cli("status", "--gate", world.gate).err
    monkeypatch.setenv("VISUAL", "no-such-editor")
    world.fails("editor-failed", "config", "edit")


def test_a_value_that_cannot_work_yet_gives_a_warning(world):
    assert 'no agent "nobody"' in world.cli("config", "set", "review.reviewer", "nobody").err
    assert "not a remote's name" in world.cli("config", "set", "upstream.url", "origin").err


def test_next_steps_name_the_gate_that_was_named(world):
    said = world.cli("--gate", world.gate, "ticket", "new", "Work").out
    assert f"next: gatekeeper --gate {world.gate} run-agent T-1" in said
    assert "next: gatekeeper run-agent T-2" in world.cli("ticket", "new", "More").out


def test_a_checkout_is_refused_as_upstream(world):
    world.fails("bad-upstream", "config", "set", "upstream.url", world.checkout)
    assert world.json("config", "get", "upstream.url") == ""


def test_nesting_and_numbers_without_end_change_nothing(world):
    before = world.config_file.read_bytes()
    for key, typed in (
        ("runner.copy", "[" * 5000),
        ("runner.copy", "[" * 5000 + "]" * 5000),
        ("runner.copy", "[" * 400 + "]" * 400),
        ("runner.copy", "[" * 150 + "]" * 150),
        ("agents.a.env", "{a=" * 5000),
        ("runner.max_time", "{" + "a." * 2000 + "a=1}"),
        ("review.approvals", "9" * 5000),
        ("review.approvals", "0x" + "f" * 5000),
        ("a." * 2000 + "a", "1"),
    ):
        assert len(world.fails("bad-config", "config", "set", key, typed).err) < 600
    assert world.config_file.read_bytes() == before


def test_a_new_release_alone_is_no_change_to_the_rules(world):
    before = world.cli("audit", "--ledger").out
    with world.open() as gate, gate.transaction():
        gate.db.execute(
            "UPDATE config_cache SET writer = 'older', settings = json_remove(settings, '$.version')"
        )
    world.cli("config", "get")
    assert world.cli("audit", "--ledger").out == before
