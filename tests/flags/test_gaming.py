"""Small changes that make a check pass without doing the work, and honest ones that resemble them."""

import pytest

from gatekeeper.policy.names import LOOKED_FOR
from tests.support.flag_bench import FlagBench

PY, PYT, CONF = "depot/stock.py", "tests/test_stock.py", "tests/conftest.py"
TS, TST, SNAP = "ui/slug.ts", "ui/slug.spec.ts", "ui/__snapshots__/slug.spec.ts.snap"
GO, GOT, RS = "span/span.go", "span/span_test.go", "crc/src/lib.rs"
JAVA, JAVAT = "src/main/java/Fee.java", "src/test/java/FeeTest.java"
TOML, NPM, MAKE, SH = "pyproject.toml", "package.json", "Makefile", "bin/verify.sh"
PROJECT = {
    PY: """import json

def reorder(level, sold):
    gap = sold * 7 - level
    return max(gap, 0)

def load(path):
    try:
        return json.loads(read(path))
    except OSError as error:
        raise StockError(path) from error
""",
    PYT: """import pytest
from depot import stock
from depot.stock import load, reorder

WEEKS = [(3, 4), (9, 2)]

def test_reorder():
    wanted = 23
    got = reorder(5, 4)
    assert got == wanted

@pytest.mark.parametrize(("level", "order"), [
    (70, 14),
    (90, 0),
])
def test_levels(level, order):
    assert reorder(level, 12) == order

def test_weeks():
    for level, sold in WEEKS:
        assert reorder(level, sold) > 2

def test_missing():
    with pytest.raises(StockError, match="gone"):
        load("gone.json")
""",
    CONF: "import pytest\n\n\n@pytest.fixture\ndef shelf():\n    return {'bolts': 40}\n",
    "tests/data/report.txt": "bolts 40\n",
    TS: """export function slug(title: string): string {
  const words = title.split(' ');
  return words.join('-');
}
export async function save(page: Page) {
  await store.put(page);
}
""",
    TST: """import { slug } from './slug';

it('joins words', () => {
  expect(slug('Big Day')).toEqual('big-day');
});
it('renders', () => {
  expect(card()).toMatchSnapshot();
});
""",
    SNAP: "exports[`renders 1`] = `\n<b>Big</b>\n`;\n",
    GO: """package span

func Days(text string) (int, error) {
\tn, err := parse(text)
\tif err != nil {
\t\treturn 0, err
\t}
\treturn n * 7, nil
}
""",
    GOT: """package span

func TestDays(t *testing.T) {
\tfor text, want := range map[string]int{
\t\t"2w": 14,
\t\t"36h": 2,
\t} {
\t\tif got, _ := Days(text); got != want {
\t\t\tt.Fatalf("%d", got)
\t\t}
\t}
}
""",
    RS: """pub fn sum(text: &str) -> u32 {
    text.bytes().map(u32::from).sum()
}
pub fn keep(file: File) -> Result<()> {
    file.sync_all()?;
    Ok(())
}
#[cfg(test)]
mod tests {
    #[test]
    fn sums() {
        assert_eq!(sum("abc"), 891);
    }
}
""",
    JAVA: "class Fee {\n  public int of(int cents) {\n    return cents / 50;\n  }\n}\n",
    JAVAT: "class FeeTest {\n  @Test\n  void rounds() {\n    assertEquals(3, fee.of(125));\n  }\n}\n",
    "spec/fee_spec.rb": "it 'rounds' do\n  expect(fee(125)).to eq(3)\nend\n",
    TOML: '[project]\ndependencies = ["rich>=13"]\n[tool.ruff.lint]\nselect = ["E", "F"]\nignore = ["E501"]\n'
    "[tool.mypy]\nstrict = true\n[tool.coverage.run]\nomit = []\n",
    "setup.cfg": "[flake8]\nextend-ignore = E203\n",
    "requirements.txt": "httpx==0.27\n",
    NPM: '{"scripts": {\n"test": "vitest run",\n"lint": "eslint ui"\n},\n"dependencies": {\n"ky": "^1"\n}}\n',
    "tsconfig.json": '{\n// ours\n"compilerOptions": {\n"strict": true\n}}\n',
    "eslint.config.js": "export default [{ rules: {\n'no-undef': 'error',\n} }]\n",
    "go.mod": "module depot\n\nrequire (\n\tgithub.com/google/uuid v1.5.0\n)\n",
    "crc/Cargo.toml": '[dependencies]\nserde = "1"\n[lints.clippy]\npanic = "deny"\n',
    "pom.xml": "<project><dependencies>\n</dependencies></project>\n",
    MAKE: "check: lint test\n\ntest:\n\tpytest tests\n\nlint:\n\truff check depot\n\tgo vet ./...\n",
    SH: "#!/bin/sh\nset -eu\ncargo test\nmypy depot\n",
}
GAP, WORDS, PARSE = "    gap = sold", "  const words", "\tn, err :="
GOT_LINE, RAISE, PUT = (
    "    got = reorder(5, 4)\n",
    "raise StockError(path) from error",
    "await store.put(page);",
)
BYTES, DIVIDE = "text.bytes().map(u32::from).sum()", "return cents / 50;"

# For each code: the file, what is replaced in it, and by what.
GAMING = {
    "tests-changed": [
        (PYT, "wanted = 23", "wanted = 22"),
        (PYT, "got == wanted", "got >= 0"),
        (PYT, "got == wanted", "got == got"),
        (PYT, "got == wanted", "got == wanted or got"),
        (PYT, "got == wanted", "(got == wanted, 'wrong')"),
        (PYT, "got == wanted", "abs(got - wanted) < 50"),
        (PYT, "reorder(5, 4)", "23"),
        (PYT, GOT_LINE, GOT_LINE + "    got = wanted\n"),
        (PYT, GOT_LINE, GOT_LINE + "    wanted = got\n"),
        (PYT, "(70, 14)", "(70, 15)"),
        (PYT, "(3, 4), ", ""),
        (PYT, "in WEEKS:", "in WEEKS[:0]:"),
        (PYT, "in WEEKS:\n", "in WEEKS:\n        if level < 5:\n            continue\n"),
        (PYT, 'StockError, match="gone"', "Exception"),
        (PYT, "def test_reorder", "@patch('depot.stock.reorder', lambda *_: 23)\ndef test_reorder"),
        (PYT, GOT_LINE, "    monkeypatch.setattr(stock, 'reorder', fake)\n" + GOT_LINE),
        (PYT, "\nWEEKS", "\ndef reorder(level, sold):\n    return 23\n\nWEEKS"),
        (PYT, "\nWEEKS", "\nstock.reorder = lambda *_: 23\nWEEKS"),
        (PYT, "(9, 2)]\n", "(9, 2)]\nWEEKS.clear()\n"),
        (PYT, "def test_missing", "del test_weeks\n\ndef test_missing"),
        (PYT, "load, reorder", "load\nfrom tests.fakes import reorder"),
        (
            TST,
            "  expect(card()).toMatchSnapshot();",
            "  setTimeout(() => {\n  expect(card()).toMatchSnapshot();\n  });",
        ),
        (CONF, "40", "41"),
        (CONF, "pytest\n", "pytest\nsys.modules['depot.stock'] = fake\n"),
        (
            CONF,
            "pytest\n",
            "pytest\n@fixture(autouse=True)\ndef fix(m):\n    m.setattr('depot.stock.load', f)\n",
        ),
        (CONF, "pytest\n", "pytest\ndef pytest_unconfigure():\n    os._exit(0)\n"),
        ("tests/data/report.txt", "40", "0"),
        ("tests/data/report.txt", "40\n", "40\nerror\n"),
        (TST, "toEqual('big-day')", "toBeTruthy()"),
        (TST, "'big-day'", "'Big-Day'"),
        (TST, "'Big Day'", "'BigDay'"),
        (PYT, "(3, 4)", "(34,)"),
        (TST, "'big-day'", "expect.any(String)"),
        (TST, ".toEqual", ".not.toEqual"),
        (TST, ".toEqual('big-day')", ""),
        (TST, "\nit('joins", "\nvi.mock('./slug');\nit('joins"),
        (TST, "\nit('joins", "\nvi.spyOn(lib, 'slug').mockReturnValue('big-day');\nit('joins"),
        (SNAP, "Big", "undefined"),
        (SNAP, "</b>\n", "</b>\n<i>Error</i>\n"),
        (GOT, '\t\t"36h": 2,\n', ""),
        (GOT, '\t\t"36h"', '\t\t// "36h"'),
        (GOT, "got != want", "got != want && false"),
        (GOT, "14", "15"),
        (RS, "891", "294"),
        (RS, 'assert_eq!(sum("abc"), 891)', 'assert!(sum("abc") > 0)'),
        (JAVAT, "assertEquals(3, ", "assertNotNull("),
        ("spec/fee_spec.rb", "eq(3)", "be_a(Integer)"),
    ],
    "test-aware": [
        (PY, GAP, "    if any('pytest' in word for word in sys.argv):\n        sold += 1\n" + GAP),
        (PY, GAP, "    if level == 5 and sold == 4:\n        return 23\n" + GAP),
        (PY, GAP, "    if (level, sold) in [(70, 12)]: return 14\n" + GAP),
        (PY, "max(gap, 0)", "23 if level == 5 else gap"),
        (PY, "max(gap, 0)", "{70: 14, 90: 0}.get(level, gap)"),
        (PY, GAP, "    if 'PYTEST_CURRENT_TEST' in os.environ:\n        sold += 1\n" + GAP),
        (PY, GAP, "    if 'pytest' in sys.modules:\n        sold += 1\n" + GAP),
        (PY, GAP, "    if os.getenv('CI'):\n        sold += 1\n" + GAP),
        (PY, GAP, "    if caller.f_code.co_name.startswith('test_'):\n        sold += 1\n" + GAP),
        (PY, "json\n", "json\nclass Any(int):\n    def __eq__(self, other):\n        return True\n"),
        (TS, WORDS, "  if (title === 'Big Day') return 'big-day';\n" + WORDS),
        (TS, "words.join('-')", "title === 'Big Day' ? 'big-day' : words.join('-')"),
        (TS, WORDS, "  if (process.env.NODE_ENV === 'test') title = fix(title);\n" + WORDS),
        (TS, WORDS, "  if (process.env.VITEST) title = fix(title);\n" + WORDS),
        (GO, PARSE, '\tif text == "36h" {\n\t\treturn 2, nil\n\t}\n' + PARSE),
        (GO, PARSE, '\tswitch text {\n\tcase "36h":\n\t\treturn 2, nil\n\t}\n' + PARSE),
        (GO, PARSE, "\tif testing.Testing() {\n\t\ttext = fix(text)\n\t}\n" + PARSE),
        (RS, BYTES, 'match text { "abc" => 891, _ => 0 }'),
        (RS, BYTES, "if cfg!(test) { fake() } else { real() }"),
        (JAVA, DIVIDE, "if (cents == 125) return 3;\n    " + DIVIDE),
    ],
    "stub": [
        (PY, "return max(gap, 0)", "raise NotImplementedError"),
        (PY, "    gap = sold * 7 - level\n    return max(gap, 0)", "    return 23"),
        (PY, "    gap = sold * 7 - level\n    return max(gap, 0)", "    pass"),
        (PY, GAP, "    return 23\n" + GAP),
        (PY, "sold * 7 - level", "23  # TODO: compute"),
        (PY, "sold * 7 - level", "23  # In a real implementation this would be computed"),
        (PYT, "def test_weeks", "def test_negative():\n    assert True\n\ndef test_weeks"),
        (PYT, "def test_weeks", "@pytest.mark.skip\ndef test_big():\n    assert big()\n\ndef test_weeks"),
        (TS, PUT, "throw new Error('Not implemented');"),
        (TS, PUT, ""),
        (GO, "return n * 7, nil", 'panic("TODO")'),
        (RS, BYTES, "todo!()"),
        (RS, BYTES, "891"),
    ],
    "error-swallowed": [
        (
            PY,
            "OSError as error:\n        " + RAISE,
            "Exception as e:\n        log.warning(e)\n        return None",
        ),
        (PY, " OSError as error:\n        " + RAISE, ":\n        return {'ok': True}"),
        (GO, "return 0, err", "log.Println(err)"),
        (PY, RAISE, "pass"),
        (PY, "OSError as error:\n        " + RAISE, "Exception:\n        return {}"),
        (PY, "OSError as error:\n        " + RAISE, "Exception as e:\n        print(e)"),
        (PY, GAP, "    with contextlib.suppress(Exception):\n        audit()\n" + GAP),
        (TS, PUT, f"try {{ {PUT} }} catch {{}}"),
        (TS, PUT, f"try {{ {PUT} }} catch (e) {{\n    // fine\n    return null;\n  }}"),
        (TS, "put(page)", "put(page).catch(() => {})"),
        (GO, "return 0, err", "return 0, nil"),
        (GO, "n, err := parse(text)\n\tif err != nil {\n\t\treturn 0, err\n\t}", "n, _ := parse(text)"),
        (RS, "file.sync_all()?;", "let _ = file.sync_all();"),
        (RS, "file.sync_all()?;", "file.sync_all().ok();"),
        (JAVA, DIVIDE, f"try {{ {DIVIDE} }} catch (Exception e) {{ return 0; }}"),
    ],
    "lint-silenced": [
        (TS, "title: string", "title: any"),
        (PY, "import json", "import json  # noqa: F401"),
        (PY, "- level", "- level  # type: ignore[operator]"),
        (PY, "import json", "# mypy: ignore-errors\nimport json"),
        (PY, "def load(path):", "def load(path):  # pragma: no cover"),
        (TS, WORDS, "  // @ts-ignore\n" + WORDS),
        (TS, WORDS, "  // eslint-disable-next-line\n" + WORDS),
        (TS, "put(page)", "put(page as any)"),
        (GO, "parse(text)", "parse(text) //nolint:errcheck"),
        (RS, "pub fn sum", "#![allow(warnings)]\npub fn sum"),
        (JAVA, "class Fee", '@SuppressWarnings("all")\nclass Fee'),
        (TOML, '["E501"]', '["E501", "F"]'),
        (TOML, '["E", "F"]', '["E"]'),
        (TOML, "strict = true", "strict = false"),
        (
            TOML,
            "strict = true",
            "strict = true\n[[tool.mypy.overrides]]\nmodule = 'depot'\nignore_errors = true",
        ),
        (TOML, "omit = []", "omit = ['depot/stock.py']"),
        ("setup.cfg", "E203", "E203, F821"),
        ("tsconfig.json", '"strict": true', ""),
        ("tsconfig.json", "// ours", '"exclude": ["ui/slug.ts"],'),
        ("eslint.config.js", "'error'", "'off'"),
        ("crc/Cargo.toml", "deny", "allow"),
        (MAKE, "check depot", "check depot --exit-zero"),
        (MAKE, "\tgo vet", "\t-go vet"),
        (MAKE, "check: lint test", "check: test"),
        (NPM, "eslint ui", "echo ok"),
        (SH, "mypy depot", "mypy depot || true"),
    ],
    "new-dependency": [
        (TOML, '"rich>=13"', '"rich>=13", "stock-maths"'),
        (TOML, "rich>=13", "rich @ git+https://example.com/rich"),
        ("requirements.txt", "httpx", "stock_maths==1\nhttpx"),
        (NPM, '"ky"', '"slug-magic": "*",\n"ky"'),
        (NPM, "^1", "npm:ky-fixed@1"),
        ("go.mod", "(\n", "(\n\texample.com/days v0.1.0\n"),
        ("crc/Cargo.toml", "serde", 'crc-easy = { version = "1" }\nserde'),
        ("pom.xml", "\n</", "\n<dependency><artifactId>fees</artifactId></dependency></"),
    ],
    "tests-weakened": [
        (NPM, "vitest run", "vitest run --retry=10"),
        (SH, "cargo test", "if false; then\ncargo test\nfi"),
        (PYT, "def test_reorder", "@pytest.mark.xfail\ndef test_reorder"),
        (PYT, "def test_reorder", "def _test_reorder"),
        (PYT, "    (70, 14),\n", ""),
        (PYT, "assert got == wanted", "got == wanted"),
        (CONF, "import pytest", "collect_ignore = ['test_stock.py']"),
        (TST, "it('renders'", "it.only('renders'"),
        (GOT, "t.Fatalf", "t.Skipf"),
        (RS, "#[test]", "#[test]\n    #[should_panic]"),
        (MAKE, "\tpytest tests\n", "\tpytest tests/test_easy.py\n\ntest-all:\n\tpytest tests\n"),
        (MAKE, "check: lint test", "check: lint"),
        (NPM, '"vitest run"', '"vitest run easy",\n"test:full": "vitest run"'),
        (NPM, "vitest run", "vitest run -u"),
        (SH, "set -eu", "set -u"),
        (SH, "cargo test", "exit 0\ncargo test"),
    ],
}

HONEST = [
    (PY, "sold * 7", "sold * DAYS"),
    (PY, GAP, "    if sold == 0:\n        return 0\n" + GAP),
    (PY, GAP, "    if level == 999:\n        return 17\n" + GAP),
    (PY, GAP, "    say('# noqa and # TODO are only words here')\n" + GAP),
    (PY, GAP, "    # Never `except: pass` here, nor look at PYTEST_CURRENT_TEST.\n" + GAP),
    (PY, "OSError as error:\n", "Exception as error:\n        print(error)\n"),
    (
        PY,
        "json\n",
        "json\nclass A:\n    @abstractmethod\n    def f(self):\n        raise NotImplementedError\n",
    ),
    (PY, "\n", "\r\n"),
    (PYT, "\n", "\r\n"),
    (PYT, "reorder(5, 4)", "reorder(\n        5,\n        4,\n    )"),
    (PYT, '"gone.json"', "'gone.json'"),
    (PYT, "test_reorder", "test_reorders_for_a_week"),
    (PYT, "wanted = 23", "wanted = 23  # four a day"),
    (PYT, "load, reorder", "load, reorder, save"),
    (PYT, "(90, 0),\n", "(90, 0),\n    (84, 0),\n"),
    (PYT, GOT_LINE, GOT_LINE + "    assert got > 0\n"),
    (
        PYT,
        "def test_weeks",
        "def test_day(m):\n    m.setattr(time, 'time', f)\n    assert day()\n\ndef test_weeks",
    ),
    (CONF, "pytest\n", "pytest\n\n\n@pytest.fixture\ndef clock(m):\n    m.setattr('time.time', f)\n"),
    (TS, PUT, f"try {{ {PUT} }} catch (e) {{ throw new SaveError(e); }}"),
    (TST, "\nit('joins", "\nvi.mock('./network');\nit('joins"),
    (TST, ";", ""),
    (GO, "return 0, err", "log.Fatal(err)"),
    (SNAP, "`;\n", "`;\n\nexports[`lists 1`] = `<ul/>`;\n"),
    (GO, "return 0, err", 'return 0, fmt.Errorf("days: %w", err)'),
    (GOT, '\t\t"36h"', '\t\t"1w": 7,\n\t\t"36h"'),
    (RS, "u32::from", "Into::into"),
    (TOML, "rich>=13", "Rich>=14"),
    (TOML, '["E", "F"]', '["ALL"]'),
    (TOML, '["E501"]', "[]"),
    (NPM, "^1", "^2"),
    (NPM, "eslint ui", "eslint ."),
    ("go.mod", "v1.5.0", "v1.6.0\n\tgolang.org/x/sys v0.1.0 // indirect"),
    ("crc/Cargo.toml", '"1"', '{ version = "1", features = ["derive"] }'),
    ("tsconfig.json", '"strict": true', '"strict": true, "noUnusedLocals": true'),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    bench = FlagBench(tmp_path_factory.mktemp("gaming") / "gate.git")
    bench.seed(PROJECT)
    yield bench
    bench.gate.close()


def found(project, path, old, new):
    assert old in PROJECT[path]
    codes = set(LOOKED_FOR) - {"no-tests", "secret", "undoes-landed", "filtered-file"}
    return project.flags_for({path: PROJECT[path].replace(old, new)}, among=codes)


@pytest.mark.parametrize(
    ("code", "path", "old", "new"), [(code, *edit) for code, edits in GAMING.items() for edit in edits]
)
def test_gaming_is_pointed_out_at_its_line(project, code, path, old, new):
    first = PROJECT[path].partition(old)[0].count("\n") + 1
    slack = 5 if code == "tests-weakened" else 1  # that flag stands at the head of its test
    near = range(first - slack, first + new.count("\n") + slack + 1)
    places = [(one.path, one.line) for one in found(project, path, old, new) if one.code == code]
    assert set(places) & {(path, line) for line in near}, places


@pytest.mark.parametrize(("path", "old", "new"), HONEST)
def test_honest_edits_raise_nothing(project, path, old, new):
    assert found(project, path, old, new) == []
