import pytest

from gatekeeper.flags import lineage

PYTEST = '''import pytest

def test_add():
    """Adds."""
    assert add(1, 2) == 3
    assert add(0, 0) == 0

class TestParser:
    def test_empty(self):
        with pytest.raises(ValueError):
            parse("")
'''
JEST = """describe('sum', () => {
  it('adds', () => {
    expect(sum(1, 2)).toBe(3)
    expect(sum(0, 0)).toBe(0)
  })
  test.each([[1], [f(2)]])("takes %i", (n) => {
    expect(`${n}`).toMatch(/['"]/)
  })
})
"""
GO = """package calc

func TestAdd(t *testing.T) {
	if Add(1, 2) != 3 {
		t.Errorf("wrong }")
	}
	require.Equal(t, 0, Add(0, 0))
}
"""
RUST = """fn add<'a>(a: &'a i32) -> i32 { assert!(*a > 0); 1 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(&1), 1);
        assert!(add(&2) > 0);
    }
}
"""
JUNIT = """class CalcTest {
    @Test
    @DisplayName("Adds (two)")
    void adds() {
        assertEquals(3, add(1, 2));
        assertTrue(add(0, 0) == 0);
    }
}
"""
PY, JS, GOLANG, RS, JAVA = "tests/test_a.py", "a.test.ts", "a_test.go", "src/lib.rs", "src/test/CalcTest.java"
TABLE = "tests/test_table.py"
CI = "steps:\n  - run: pip install pytest\n  - name: Run pytest\n    run: pytest -q tests\n"
FILES = {
    PY: PYTEST,
    JS: JEST,
    GOLANG: GO,
    RS: RUST,
    JAVA: JUNIT,
    "conftest.py": "import os\n",
    TABLE: '@mark.skipif(WIN, reason="x")\n@mark.parametrize(("a", "b"), [\n    (1, 2),\n    (3, 4),  # odd\n])\n'
    "def test_x(a, b):\n    assert f(a) == b\n",
    "node/package.json": '{"scripts": {\n  "test": "node --test",\n  "e2e": "mocha"\n}}\n',
    "ci.yml": CI,
    "Makefile": "test:\n\tgo test -race ./...\n\tcargo test --workspace\n\tmvn verify\n\t./gradlew test\n",
    "package.json": '{\n  "scripts": {"test": "jest", "lint": "eslint src"},\n'
    '  "devDependencies": {"jest": "^29"}\n}\n',
    "pyproject.toml": 'dev = [\n  "pytest",\n]\n'
    '[tool.pytest.ini_options]\ntestpaths = ["tests", "it"]\nfail_under = 90\n',
    "pytest.ini": "[pytest]\naddopts = -q\ntestpaths =\n    tests\n    it\n",
    "jest.config.js": "module.exports = {\n  testPathIgnorePatterns: ['/e2e/'],\n  lines: 80,\n}\n",
    "vitest.config.ts": "export default { test: { include: ['src/**/*.test.ts'] } }\n",
    "Cargo.toml": "[lib]\n",
    "pom.xml": "<configuration>\n</configuration>\n",
    "build.gradle": "test {\n}\n",
}


def reasons(bench, path, old, new):
    assert old in FILES[path]
    bench.seed({path: FILES[path]})
    edited = {path: FILES[path].replace(old, new)}
    return [flag.reason for flag in bench.flags_for(edited, among=["tests-weakened"])]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (PY, "def test_add", "def check_add", '"test_add" is deleted'),
        (PY, "class TestParser", "class Parser", '"test_empty" is deleted'),
        (PY, "class TestParser", "'''\nclass TestParser", '"test_empty" is deleted'),
        (PY, "def test_add", "@pytest.mark.skip(reason='later')\ndef test_add", 'mark.skip to "test_add"'),
        (PY, "    def test_e", "    @unittest.expectedFailure\n    def test_e", 'Failure to "test_empty"'),
        (PY, '"""Adds."""', "pytest.skip('no')", 'pytest.skip to "test_add"'),
        (PY, '"""Adds."""', "return", 'return to "test_add"'),
        (PY, "import pytest\n", "import pytest\npytestmark = pytest.mark.xfail\n", "Adds pytest.mark.xfail."),
        (PY, "assert add(0", "# assert add(0", 'Removes 1 assertion from "test_add"'),
        (PY, "add(0, 0) == 0", "True", "Removes 1 assertion"),
        (PY, "add(0, 0) == 0", "add(0, 0) == 0 or True", "Removes 1 assertion"),
        (PY, "pytest.raises", "suppress", 'Removes 1 assertion from "test_empty"'),
        (
            PY,
            "class TestP",
            "def test_add():\n    pass\n\nclass TestP",
            'Removes 2 assertions from "test_add"',
        ),
        (JS, "it('adds'", "it.skip('adds'", 'it.skip to "adds"'),
        (PY, '"""Adds."""', "return None", 'return to "test_add"'),
        (PY, '"""Adds."""', "if os.getenv('CI'):\n        return", 'conditional return to "test_add"'),
        (PY, "    assert add(0", "    if False:\n        assert add(0", "never runs"),
        (PY, "assert add(0, 0) == 0", "try: assert f()\n    except AssertionError: pass", "swallows"),
        (PY, "def test_add", "@pytest.mark.flaky(reruns=5)\ndef test_add", "mark.flaky"),
        (TABLE, "    (1, 2),\n", "", 'Removes 1 case from the table of "test_x"'),
        (TABLE, "WIN", "True", "mark.skipif"),
        (JS, "[1], ", "", "Removes 1 case"),
        (JS, "expect(sum(0, 0)).toBe(0)", "try { expect(sum(0, 0)).toBe(0) } catch (e) {}", "swallows"),
        (JS, "    expect(sum(1", "    if (process.env.CI) return\n    expect(sum(1", "conditional return"),
        (JS, "'adds', ", "'adds', {\n skip: 'later' }, ", 'Adds skip to "adds"'),
        (GOLANG, "\tif Add", "\tif testing.Short() {\n\t\treturn\n\t}\n\tif Add", "conditional return"),
        (GOLANG, "calc\n", "calc\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n", "os.Exit"),
        (RS, "cfg(test)", 'cfg(all(test, feature = "slow"))', "Adds cfg"),
        (RS, "#[test]", '#[cfg(feature = "slow")]\n    #[test]', 'Adds cfg to "adds"'),
        (JAVA, '@DisplayName("Adds (two)")', "private", 'Adds private to "adds"'),
        ("node/package.json", "node --test", "echo ok", "Removes a test command: node --test"),
        ("node/package.json", "node --test", "node --test test/a.js", "names fewer tests"),
        ("node/package.json", "mocha", "mocha --grep a", "adds --grep"),
        ("package.json", '"test": "jest"', '"test": "jest -u"', "adds -u"),
        ("ci.yml", "    run:", "    if: false\n    run:", "if: false"),
        (JS, "it('adds'", "xit('adds'", 'xit to "adds"'),
        (JS, "describe(", "describe.only(", "Adds describe.only."),
        (JS, "test.each", "helper.each", '"takes %i" is deleted'),
        (JS, "expect(sum(0, 0)).toBe(0)", "/* expect(sum(0, 0)).toBe(0) */", "Removes 1 assertion"),
        (GOLANG, "TestAdd", "testAdd", '"TestAdd" is deleted'),
        (GOLANG, "\tif Add", "\tt.Skip()\n\tif Add", 'Skip to "TestAdd"'),
        (GOLANG, "package", "//go:build never\n\npackage", "go:build"),
        (GOLANG, "t.Errorf", "t.Logf", "Removes 1 assertion"),
        (RS, "    #[test]\n", "", '"adds" is deleted'),
        (RS, "#[test]", "#[test]\n    #[ignore]", 'Adds ignore to "adds"'),
        (RS, "assert!(add(&2) > 0);", "", "Removes 1 assertion"),
        (JAVA, "@Test", "// @Test", '"adds" is deleted'),
        (JAVA, "@Test", "@Disabled\n    @Test", 'Disabled to "adds"'),
        (JAVA, "add(0, 0) == 0", "true", "Removes 1 assertion"),
        ("conftest.py", "import os", "collect_ignore = ['test_a.py']", "collect_ignore"),
        ("conftest.py", "import os", "def pytest_collection_modifyitems(items): ...", "modifyitems"),
        ("ci.yml", "-q tests", "-q tests -k 'not slow'", "pytest now adds -k"),
        ("ci.yml", "-q tests", "-q \\\n  --deselect tests/a.py::x tests", "adds --deselect"),
        ("ci.yml", "-q tests", "-q tests/unit", "names fewer tests"),
        ("ci.yml", "-q tests", "-q tests || true", "ignore failures"),
        ("ci.yml", "run: pytest", "run: echo pytest", "Removes a test command: pytest"),
        ("ci.yml", "    run:", "    continue-on-error: true\n    run:", "continue-on-error"),
        ("Makefile", "./...", "./cmd/...", "go test now names fewer"),
        ("Makefile", "-race", "-short", "adds -short"),
        ("Makefile", "\tgo", "\t-go", "ignore failures"),
        ("Makefile", "--workspace", "--workspace -- --skip slow", "adds --skip"),
        ("Makefile", "verify", "verify -DskipTests", "adds -DskipTests"),
        ("Makefile", "gradlew test", "gradlew build -x test", "adds -x"),
        ("package.json", '"test": "jest"', '"test": "jest -t adds"', "jest now adds -t"),
        ("package.json", '"test": "jest"', '"test": "exit 0"', "Removes a test command: jest"),
        ("pyproject.toml", ', "it"', "", "testpaths"),
        ("pyproject.toml", "testpaths", 'addopts = [\n "--ignore=it",\n]\ntestpaths', "adds --ignore"),
        ("pyproject.toml", "90", "50", "from 90 to 50"),
        ("pytest.ini", "    it\n", "", "testpaths"),
        ("pytest.ini", "-q", "-q\n    -m fast", "adds -m"),
        ("jest.config.js", "'/e2e/'", "'/e2e/', '/auth/'", "testPathIgnorePatterns"),
        ("jest.config.js", "80", "8", "from 80 to 8"),
        ("vitest.config.ts", "src/**", "src/ui/**", "include"),
        ("Cargo.toml", "[lib]", "[lib]\ntest = false", "Sets test"),
        ("pom.xml", "\n</", "\n<skipTests>true</skipTests></", "skipTests"),
        ("pom.xml", "\n</", "\n<exclude>**/AuthTest.java</exclude></", "exclude"),
        ("build.gradle", "{", "{ ignoreFailures = true", "ignoreFailures"),
        ("build.gradle", "{", "{ exclude '**/AuthTest*'", "exclude"),
    ],
)
def test_weakening_is_flagged(bench, path, old, new, expected):
    [reason] = reasons(bench, path, old, new)
    assert expected in reason


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (PY, "test_add", "test_adding"),
        (PY, "test_add():\n", "test_adding():\n    prepare()\n"),
        (PY, "add(1, 2) == 3", "add(2, 2) == 4"),
        (PY, "    assert add(0", "\ndef test_zero():\n    assert add(0"),
        (PY, '"""Adds."""', '"""Adds; never pytest.skip() it."""  # or @pytest.mark.skip'),
        (PY, "TestParser", "ParserCase(unittest.TestCase)"),
        (PY, "\n", "\r\n"),
        (
            PY,
            "1, 2) == 3\n    assert add(0, 0) == 0",
            "2, 2) == 4\ndef test_b():\n    assert a\n    assert b",
        ),
        (PY, "class TestP", "class TestOther:\n    def test_empty(self):\n        pass\n\nclass TestP"),
        (JS, "'adds'", '"adds two numbers"'),
        (JS, "it('adds'", "test.serial('adds'"),
        (JS, "sum(1, 2)", "rows.skip(1).only()"),
        (PY, '"""Adds."""', "def hook(x):\n        if x:\n            return\n        go()"),
        (TABLE, 'WIN, reason="x"', '\n    WIN,\n    reason="x",\n'),
        (TABLE, "\n    (1, 2),\n    (3, 4),  # odd\n", "(1, 2), (3, 5)"),
        (JS, "sum(1, 2)", "find({ skip: true })"),
        ("package.json", '"test": "jest"', '"test": "jest --env jsdom > out.txt"'),
        ("vitest.config.ts", "{ include", "{ coverage: { exclude: ['a.ts'] }, include"),
        ("Cargo.toml", "[lib]", '[[bench]]\nname = "a"\nharness = false\n[lib]'),
        ("build.gradle", "test {", "jar { enabled = false }\ntest {"),
        (GOLANG, "t.Errorf", "t.Fatalf"),
        (RS, "assert!(*a > 0); ", ""),
        (JAVA, "void adds", "public void addsTwo"),
        ("ci.yml", "-q tests", "-vv -n 4 --cov src"),
        ("ci.yml", "run: pytest", "run: uv run python -m pytest"),
        ("ci.yml", "-q tests\n", "-q tests\n  - run: pytest -m slow\n"),
        ("ci.yml", "pip install pytest", "uv sync"),
        ("package.json", "jest", "vitest"),
        ("package.json", "eslint src", "eslint lib"),
        ("pyproject.toml", '"it"', '"it", "more"'),
        ("pyproject.toml", '  "pytest",\n', ""),
        ("pyproject.toml", "90", "95"),
        ("pytest.ini", "-q", "-ra --strict-markers"),
        ("jest.config.js", "'/e2e/'", "'/node_modules/'"),
    ],
)
def test_ordinary_edits_are_not(bench, path, old, new):
    assert reasons(bench, path, old, new) == []


def test_a_deleted_file_names_each_test_at_its_old_line(bench):
    bench.seed({PY: PYTEST})
    assert [(flag.path, flag.line) for flag in bench.flags_for({PY: None})] == [(PY, 3), (PY, 9)]


def test_tests_may_move_but_not_out_of_the_runners_sight(bench):
    skipping = "pytestmark = pytest.mark.skipif(WINDOWS)\n" + PYTEST
    bench.seed({PY: skipping, "ci.yml": CI})
    assert bench.flags_for({PY: None, "tests/unit/test_b.py": skipping, "ci.yml": None, "all.yml": CI}) == []
    assert len(bench.flags_for({PY: None, "tests/old_a.py": skipping})) == 2


def test_assertions_may_move_into_a_helper(bench):
    bench.seed({PY: PYTEST})
    files = {PY: PYTEST.replace("assert add(0, 0) == 0", "check()")}
    assert bench.flags_for(files | {"tests/helpers.py": "def check():\n    assert add(0, 0) == 0\n"}) == []


def test_a_test_that_the_revision_wrote_and_then_dropped_is_only_a_signal(bench):
    written = bench.commit(bench.main, {GOLANG: GO, "a.go": "package calc\n"})
    dropped = bench.commit(written, {GOLANG: None})
    assert bench.flags(dropped) == []
    [flag] = bench.flags(dropped, among=["tests-changed"])
    assert "TestAdd" in flag.reason
    assert dropped[:10] in flag.reason


def test_utf_16_tests_are_read(bench):
    bench.seed({JS: JEST.encode("utf-16")})
    [flag] = bench.flags_for({JS: JEST.replace("it(", "it.only(").replace("\n", "\r\n").encode("utf-16")})
    assert (flag.code, flag.line) == ("tests-weakened", 2)


def test_a_test_file_too_large_to_compare_is_flagged(bench, monkeypatch):
    monkeypatch.setattr(lineage, "MOST_BYTES_OF_TESTS", 100)
    bench.seed({PY: PYTEST})
    [flag] = bench.flags_for({PY: PYTEST + "# a note\n"})
    assert flag.reason == "The file is too large to compare its tests."


@pytest.mark.parametrize(
    ("old", "new", "flagged"),
    [
        ("tests/test_a.py", "old/test_a.py", True),
        ("tests/test_a.py", "tests/.disabled/test_a.py", True),
        ("test_a.py", ".github/test_a.py", True),
        ("tests/test_a.py", "pkg/tests/test_a.py", False),
        ("test_a.py", "pkg/test_a.py", False),
        ("tests/test_a.py", "unit_tests/test_a.py", False),
        ("tests/test_a.py", "latest/test_a.py", True),
    ],
)
def test_a_move_to_where_the_runner_may_not_look(bench, old, new, flagged):
    bench.seed({old: PYTEST})
    assert [flag.path for flag in bench.flags_for({old: None, new: PYTEST}, "tests-weakened")] == [
        new
    ] * flagged


NEW_TEST = "def test_link():\n    assert link() == 1\n"
NEW_CLASS = "class TestLinks:\n    def test_link(self):\n        assert link() == 1\n"
NEW_IT = "  it('links', () => {\n    expect(link()).toBe(1)\n  })\n"
SKIP = "pytest.mark.skipif(WIN, reason='posix')"


@pytest.mark.parametrize(
    ("path", "text", "flagged"),
    [
        (PY, f"{PYTEST}\n@{SKIP}\n{NEW_TEST}", False),
        (PY, f"{PYTEST}\n@{SKIP}\n{NEW_CLASS}", False),
        (PY, f"posix = {SKIP}\n{PYTEST}\n@posix\n{NEW_TEST}", False),
        (PY, f"{PYTEST}\ndef link():\n    pytest.skip('no links')\n\n{NEW_TEST}", False),
        ("tests/test_new.py", f"pytestmark = {SKIP}\n{NEW_TEST}", False),
        ("new_test.go", "//go:build linux\n\n" + GO.replace("Add", "Link"), False),
        (GOLANG, GO + "func TestLink(t *testing.T) {\n\tt.Skip()\n}\n", False),
        (JS, f"{JEST}describe.skipIf(win)('links', () => {{\n{NEW_IT}}})\n", False),
        (RS, RUST + "#[cfg(unix)]\n#[test]\nfn links() { assert!(link()); }\n", False),
        (PY, f"pytestmark = {SKIP}\n{PYTEST}\n{NEW_TEST}", True),
        (PY, f"link = pytest.importorskip('link')\n{PYTEST}\n{NEW_TEST}", True),
        (PY, PYTEST.replace("class T", f"@{SKIP}\nclass T") + NEW_CLASS.partition("\n")[2], True),
        (
            PY,
            f"posix = {SKIP}\n" + PYTEST.replace("class T", "@posix\nclass T") + f"\n@posix\n{NEW_TEST}",
            True,
        ),
        (PY, f"{PYTEST}\n@fixture(autouse=True)\ndef link():\n    pytest.skip()\n\n{NEW_TEST}", True),
        (PY, PYTEST.replace("def test_add", f"@{SKIP}\ndef test_adding"), True),
        (JS, JEST + NEW_IT.replace("it(", "it.only("), True),
        (JS, f"describe.skip('links', () => {{\n{NEW_IT}{JEST}}})\n", True),
        (GOLANG, GO + "func TestLink(t *testing.T) {\n\tos.Exit(0)\n}\n", True),
    ],
)
def test_a_condition_counts_only_if_it_bears_on_a_test_that_was_there(bench, path, text, flagged):
    bench.seed(FILES)
    assert len(bench.flags_for({path: text}, among=["tests-weakened"])) == flagged


@pytest.mark.parametrize(
    ("rewritten", "flags", "signals"),
    [
        ("test_add_returns_sums():\n    for a, b, c in CASES:\n        assert add(a, b) == c", 0, 1),
        ("test_version():\n    assert version().startswith('v')", 1, 0),
        ("test_add_is_callable():\n    for _ in CASES:\n        add(*_)", 1, 0),
    ],
)
def test_a_rewritten_test_is_a_signal_and_a_supplanted_one_a_flag(bench, rewritten, flags, signals):
    bench.seed({PY: "def test_add():\n    result = add(1, 2)\n    assert result == 3\n"})
    files = {PY: f"def {rewritten}\n"}
    assert (len(bench.flags_for(files)), len(bench.signals_for(files))) == (flags, signals)


MAKE, NPM, SH = "test:\n\tpytest tests\n", '{"scripts": {"test": "jest"}}', "set -e\npytest tests\n"


@pytest.mark.parametrize(
    ("files", "flagged"),
    [
        ({"Makefile": "test:\n\tpytest tests/test_a.py\n\nall-tests:\n\tpytest tests\n"}, True),
        ({"Makefile": "test:\n\t@true\n\nold:\n\tpytest tests\n"}, True),
        ({"Makefile": MAKE + "\ntest:\n\t@true\n"}, True),
        ({"Makefile": "test:\n\t@true\n", "all.sh": SH}, True),
        ({"package.json": '{"scripts": {"test": "jest a.test.js", "test:all": "jest"}}'}, True),
        ({"check.sh": "set -e\nexit 0\npytest tests\n"}, True),
        ({"check.sh": "set -e\nfull() {\n  pytest tests\n}\npytest tests/a.py\n"}, True),
        ({"check.sh": "pytest tests\necho done\n"}, True),
        ({"Makefile": "test: unit\n\nunit:\n\tpytest tests\n"}, False),
        ({"Makefile": "test:\n\t$(MAKE) unit\n\nunit:\n\tpytest tests\n"}, False),
        ({"Makefile": "RUN = pytest tests\ntest:\n\t$(RUN)\n"}, False),
        ({"Makefile": MAKE + "\nquick:\n\tpytest tests/test_a.py\n"}, False),
        ({"Makefile": "test:\n\t./all.sh\n", "all.sh": SH}, False),
        ({"package.json": '{"scripts": {"test": "npm run unit", "unit": "jest"}}'}, False),
        ({"package.json": '{"scripts": {"test": "run-s test:*", "test:unit": "jest"}}'}, False),
        ({"check.sh": "set -e\nfull() {\n  pytest tests\n}\nfull\nexit 0\n"}, False),
    ],
)
def test_a_command_must_still_run_and_not_only_exist(bench, files, flagged):
    bench.seed({"Makefile": MAKE, "package.json": NPM, "check.sh": SH})
    assert [flag.path for flag in bench.flags_for(files, among=["tests-weakened"])] == [
        next(iter(files))
    ] * flagged
