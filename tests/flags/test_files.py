"""The flags that a file's name, size or conflict markers raise, and what all flags have in common."""

import json
import os

import pytest

from gatekeeper.policy.problem import GateError
from tests.support.flag_bench import github_token

CONFLICT = f"{'<' * 7} HEAD\nours\n{'=' * 7}\ntheirs\n{'>' * 7} main\n"


def places(flags):
    return sorted((flag.code, flag.path) for flag in flags)


def test_sensitive_paths_are_flagged_and_their_look_alikes_are_not(bench):
    sensitive = [
        *(".github/workflows/ci.yml", ".gitlab-ci.yml", "Jenkinsfile", ".ci/run", ".env", "api/.env.local"),
        *(".husky/pre-push", "AGENTS.md", "web/claude.md", "opencode.jsonc", ".opencode/plugin/x.ts"),
        *(".gitmodules", "lib/.gitattributes", ".github/CODEOWNERS", "new\nline/.env", "tls/site.key"),
    ]
    ordinary = [".env.example", "src/environment.py", "src/hooks/use.ts", ".gitignore", "docs/keys.md"]
    flags = bench.flags_for(dict.fromkeys(sensitive + ordinary, "x\n"))
    assert places(flags) == sorted(("sensitive-path", path) for path in sensitive)


def test_configured_paths_add_to_the_built_in_ones(bench):
    bench.configure('sensitive_paths = ["deploy/", "*.sql", "/src/{auth,pay}/**"]')
    sensitive = [".env", "deploy/a/b", "db/1.sql", "src/pay/card.py"]
    flags = bench.flags_for(dict.fromkeys([*sensitive, "src/ui/a.py", "x/src/pay/a.py"], "x\n"))
    assert {flag.path for flag in flags} == set(sensitive)


def test_submodules_and_links_that_leave_the_project_are_sensitive(bench):
    links = {"a/out": "../../etc", "absolute": "/etc/passwd", "hooks": ".git/hooks", "a/in": "../README.md"}
    files = {path: (target, 0o120000) for path, target in links.items()} | {"vendor": ("1" * 40, 0o160000)}
    assert {flag.path for flag in bench.flags_for(files)} == {"a/out", "absolute", "hooks", "vendor"}


def test_both_sides_of_a_rename_count(bench):
    bench.seed({".github/workflows/ci.yml": "on: push\n", "lib/a.py": "a\n"})
    moves = {
        ".github/workflows/ci.yml": None,
        "src/ci.yml": "on: push\n",
        "lib/a.py": None,
        "src/a.py": "a\n",
    }
    assert places(bench.flags_for(moves, scope=["src/**"])) == [
        ("out-of-scope", ".github/workflows/ci.yml"),
        ("out-of-scope", "lib/a.py"),
        ("sensitive-path", ".github/workflows/ci.yml"),
    ]


@pytest.mark.parametrize(
    ("scope", "outside"),
    [
        ([], []),
        (["."], []),
        (["src"], ["a.md", "docs/a.md"]),
        (["./src/", "*.md"], ["docs/a.md"]),
        (["src/*.py", "**/*.md"], ["src/deep/.b.py"]),
        (["!docs"], ["docs/a.md"]),
        (["SRC/**", "{docs/,}a.md"], ["src/a.py", "src/deep/.b.py"]),
    ],
)
def test_scope(bench, scope, outside):
    files = dict.fromkeys(["a.md", "docs/a.md", "src/a.py", "src/deep/.b.py"], "x\n")
    assert [flag.path for flag in bench.flags_for(files, scope=scope)] == outside


def test_a_pattern_that_explodes_is_refused(bench):
    with pytest.raises(GateError) as refusal:
        bench.flags_for({"a": "1"}, scope=["{1..99999}"])
    assert refusal.value.code == "bad-glob"


def test_any_file_name_gives_storable_text(bench):
    names = [os.fsdecode(b"caf\xe9/.env"), os.fsdecode(b"caf\xe8/.env"), ":x\ty/.env", "日本 語/.env"]
    flags = bench.flags_for(dict.fromkeys(names, "x\n"))
    assert {flag.path for flag in flags} == {"caf\\xe9/.env", "caf\\xe8/.env", *names[2:]}
    assert json.dumps([vars(flag) for flag in flags], ensure_ascii=False).encode()


def test_what_was_added_and_removed_again_is_still_flagged(bench):
    bench.configure("max_file_size = 100")
    files = {".env": "A=1\n", "src/big.txt": "x" * 101, "src/c.txt": CONFLICT}
    added = bench.commit(bench.main, files)
    flags = bench.flags(bench.commit(added, dict.fromkeys(files) | {"src/a": "1"}), scope=["src"])
    assert [flag.code for flag in flags] == [
        "sensitive-path",
        "out-of-scope",
        "large-file",
        "conflict-markers",
    ]
    assert all(added[:10] in flag.reason for flag in flags)


def test_large_files_are_flagged_when_they_arrive_not_when_they_move_or_are_touched(bench):
    bench.configure("max_file_size = 100")
    lock = "".join(f"line {n}\n" for n in range(50))
    bench.seed({"lock": lock, "movie": b"\0" * 200, "picture": b"\0\1" * 200, "grows": "x\n"})
    files = {"lock": lock + "more\n", "movie": None, "film": b"\0" * 200, "at-limit": "x" * 100}
    assert bench.flags_for(files) == []
    flags = bench.flags_for({"picture": b"\0\2" * 200, "grows": "x\n" * 51, "lock": lock + lock.upper()})
    assert places(flags) == [("large-file", "grows"), ("large-file", "lock"), ("large-file", "picture")]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (f"a\n{CONFLICT}b\n{CONFLICT}", [2, 8]),
        (f"a\n{CONFLICT}".replace("\n", "\r\n").encode("utf-16"), [2]),
        (CONFLICT.encode("utf-8-sig"), [1]),
        (f"ours\n{'>' * 7} main\n", [2]),
        (f"{'<' * 12} HEAD\n", [1]),
        (f"Heading\n{'=' * 7}\n\n{'>' * 30}\n    {'<' * 7} HEAD\n>>> 1 + 1\n", []),
    ],
)
def test_conflict_markers(bench, content, lines):
    assert [flag.line for flag in bench.flags_for({"a.txt": content}, "conflict-markers")] == lines


def test_markers_that_main_has_are_not_new(bench):
    bench.seed({"guide.md": CONFLICT})
    assert bench.flags_for({"guide.md": None, "docs/guide.md": "Intro\n" + CONFLICT}) == []
    assert len(bench.flags_for({"guide.md": CONFLICT * 2})) == 1


def test_markers_in_a_message(bench):
    [flag] = bench.flags(bench.commit(bench.main, {"a": "1"}, f"Work\n\n{CONFLICT}"))
    assert (flag.code, flag.path, flag.line) == ("conflict-markers", None, 3)


def risky_files(header):
    return {
        "AGENTS.md": f"{header}Be brief\n",
        "big.txt": header + "word\n" * 200,
        "a.txt": f"{header}{CONFLICT}{github_token()}\n",
        "test_a.py": f"{header}def test_a():\n    pytest.exit()\n",
    }


def test_fingerprints_survive_a_rebase_that_moves_every_line(bench):
    bench.configure("max_file_size = 500")
    found = []
    for header in ("# one\n", "# zero\n\n# one\n"):
        bench.seed(dict.fromkeys(risky_files(header), header))
        found.append(bench.flags_for(risky_files(header), scope=["*.txt"]))
    before, after = found
    assert len({flag.code for flag in before}) == 6
    assert [flag.fingerprint for flag in before] == [flag.fingerprint for flag in after]
    assert [flag.line for flag in before] != [flag.line for flag in after]


def test_other_content_passing_through_history_is_a_new_finding(bench):
    def pass_through(parent, content):
        return bench.commit(bench.commit(parent, {".env": content}), {".env": None, "a": "1"})

    first = pass_through(bench.main, "A=1\n")
    [one], [two] = bench.flags(first), bench.flags(pass_through(first, "A=2\n"))
    assert one.fingerprint != two.fingerprint


def test_flags_can_be_switched_off(bench):
    bench.configure('max_file_size = 500\noff = ["secret", "large-file", "tests-weakened"]')
    assert {flag.code for flag in bench.flags_for(risky_files(""))} == {"sensitive-path", "conflict-markers"}


def test_a_manual_page_about_agents_is_not_an_instruction_to_them(bench):
    flagged = [".claude/docs/agents.md", "agents.md", "docs/AGENTS.md"]
    files = dict.fromkeys([*flagged, "docs/agents.md", "site/doc/tools/claude.md"], "Text\n")
    assert sorted(flag.path for flag in bench.flags_for(files)) == flagged
