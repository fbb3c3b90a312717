"""How pytest, Jest and Vitest, Go, Rust and JUnit spell tests, assertions and skips.

Every pattern runs on agents' files, so each must take linear time: note the possessive and bounded repeats.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

_DOUBLE = r'"(?:[^"\\\n]++|\\[\s\S])*+"?'
_SINGLE = r"'(?:[^'\\\n]++|\\[\s\S])*+'?"
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})'"
_BACKTICK = r"`(?:[^`\\]++|\\[\s\S])*+`?"
_TRIPLE = r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:""")?'
_COMMENTS = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_JS_REGEX = r"(?<=[(,=:]) ?/(?![/*])(?:[^/\\\n]|\\.){1,200}+/"
_JS_TITLE = re.compile(rf"\s*+({_DOUBLE}|{_SINGLE}|{_BACKTICK}|[\w.]*+)")
_JAVA_METHOD = re.compile(r"\b(?:void|fun) ++(\w++|`[^`\n]{1,200}`) *+\(")
_PARENTHESES = re.compile(r"[()]")


def _named_by_pattern(text: str, code: str, match: re.Match[str]) -> tuple[str, int]:
    return match["name"], match.end()


def _named_by_method(text: str, code: str, match: re.Match[str]) -> tuple[str, int]:
    method = _JAVA_METHOD.search(code, match.end(), match.end() + 4000)
    return (method[1].strip("`"), method.end()) if method else ("(unnamed)", match.end())


def _named_by_title(text: str, code: str, match: re.Match[str]) -> tuple[str, int]:
    start = match.end()
    if re.search(r"\.(?:each|for|skipIf|runIf)\s*\($", match[0]):  # the title is in a second call
        depth = 1
        for bracket in _PARENTHESES.finditer(code, start):
            depth += 1 if bracket[0] == "(" else -1
            start = bracket.end()
            if depth == 1 and bracket[0] == "(":
                break
        else:
            start = len(code)
    title = _JS_TITLE.match(text, start)
    assert title
    return title[1].strip("'\"`") or "(unnamed)", title.end()


@dataclass(frozen=True)
class Language:
    files: re.Pattern[str]  # where the runner finds tests by default
    helpers: re.Pattern[str] | None  # files that hold no tests, but whose skips and assertions count
    blanks: re.Pattern[str]  # comments and strings
    test: re.Pattern[str]
    assertion: re.Pattern[str]
    marker: re.Pattern[str]
    body: tuple[str, str] = ("{", "}")
    name_of: Callable[[str, str, re.Match[str]], tuple[str, int]] = _named_by_pattern
    marker_hints: tuple[str, ...] = (
        "",
    )  # every marker holds one of these, which are far quicker to look for

    def may_have_markers(self, code: str) -> bool:
        return any(hint in code for hint in self.marker_hints)


PYTHON = Language(
    files=re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests|tests?/test[^/]*)\.py\Z"),
    helpers=re.compile(r"(?:^|/)conftest\.py\Z|(?:^|/)tests?/.*\.py\Z", re.DOTALL),
    blanks=re.compile("|".join([r"#[^\n]*+", _TRIPLE, _TRIPLE.replace('"', "'"), _DOUBLE, _SINGLE])),
    test=re.compile(r"\bdef +(?P<name>test\w*)"),
    assertion=re.compile(
        r"(?=[_aprsw])(?:\bassert\b(?![ (]*+(?:True|1)[ )]*+(?:,|$))(?![^\n]{0,200}\bor True\b)"
        r"|(?<!def )\b_?assert(?!True\( *True *\))[A-Z_]\w*+\(|\b(?:raises|warns|pytest\.fail|self\.fail)\()",
        re.MULTILINE,
    ),
    marker=re.compile(
        r"\b(?:pytest\.)?mark\s*+\.\s*+(?:skip|skipif|xfail|flaky)\b|\bpytest\.(?:skip|xfail|importorskip|exit)\b"
        r"|(?:@|\bunittest\.)(?:skip(?:If|Unless|if)?|xfail|expectedFailure)\b"
        r"|(?<![\w.])(?<!def )(?:skip|xfail|importorskip)\(|\.skipTest\(|\braise +(?:\w+\.)?SkipTest\b"
        r"|\b__test__ *= *False"
    ),
    marker_hints=("kip", "xfail", "flaky", "pytest.exit", "expectedFailure", "__test__"),
)

JAVASCRIPT = Language(
    files=re.compile(r"(?:[./](?:test|spec)|(?:^|/)(?:__tests__|tests?)/.*)\.[cm]?[jt]sx?\Z", re.DOTALL),
    helpers=None,
    blanks=re.compile("|".join([_COMMENTS, _DOUBLE, _SINGLE, _BACKTICK, _JS_REGEX])),
    test=re.compile(
        r"(?<![\w.$])(?:[xf]?it|x?test)"
        r"(?:\.(?:only|skip|todo|concurrent|sequential|serial|failing|fails|each|for|skipIf|runIf)){0,4}\s*+\("
    ),
    assertion=re.compile(
        r"(?<![\w.$])(?:expect(?:\.soft|TypeOf)?\((?!(?:true|1)\))|assert(?:\.\w++)?\((?!true\)))"
    ),
    marker=re.compile(
        r"(?<![\w.$])(?:(?:it|test|describe|suite|context)(?:\s*+\.(?:concurrent|sequential|serial|describe))?"
        r"\s*+\.\s*+(?:skip|only|todo|skipIf|runIf|failing|fails|fixme)\b"
        r"|(?:xit|xtest|xdescribe|fit|fdescribe|(?:this|ctx|t)\.skip)(?=\s*+\(|\.each))"
        r"|(?<![\w$])(?:it|test|describe|suite)\(\s*+,\s*+\{[^{}]{0,200}?\b(?P<label>skip|only|todo) *+:(?! *false)"
        r"|\bjest\.retryTimes\b"
    ),
    body=("(", ")"),
    name_of=_named_by_title,
)

GO = Language(
    files=re.compile(r"\A(?!(?:.*/)?(?:[_.]|testdata/)).*_test\.go\Z", re.DOTALL),
    helpers=None,
    # A build constraint is a comment that can switch a whole file off, so it is kept.
    blanks=re.compile(
        "|".join([rf"(?!//go:build|// \+build)(?:{_COMMENTS})", _DOUBLE, _CHARACTER, "`[^`]*+`?"])
    ),
    test=re.compile(
        r"^func +(?:\([^)\n]{0,100}\) *)?(?P<name>(?:Test|Fuzz|Example)(?![a-z])\w*+)", re.MULTILINE
    ),
    assertion=re.compile(
        r"\b(?:(?:t|tb|tt|f)\.(?:Errorf?|Fatalf?|Fail|FailNow)|(?:assert|require)\.[A-Z]\w*+)\("
    ),
    marker=re.compile(r"\.Skip(?:f|Now)?\(|\bos\.Exit\(0\)|^//(?:go:build| \+build)", re.MULTILINE),
)

RUST = Language(
    files=re.compile(r"\.rs\Z"),
    helpers=None,
    blanks=re.compile(
        "|".join(
            [_COMMENTS, r'\bb?r(#{0,9})"(?:[^"]++|"(?!\1))*+"?', r'"(?:[^"\\]++|\\[\s\S])*+"?', _CHARACTER]
        )
    ),
    test=re.compile(r"#\[(?:\w++::)?(?:test|rstest|test_case)\b[^{};]{0,1000}?\bfn +(?P<name>\w++)"),
    assertion=re.compile(r"\b(?:prop_)?assert\w*+!(?!\( *true *\))"),
    marker=re.compile(
        r"#\[ *(?:ignore|should_panic)\b|\bcfg_attr\([^\]\n]{0,200}\bignore\b|\bcfg\((?:any\(\)|false)\)"
        r"|(?P<label>cfg)\((?:all\( *test\b|[^\]\n]{0,200}\]\s*+#\[(?:\w++::)?test\b)"
    ),
)

JUNIT = Language(
    files=re.compile(r"(?:(?:^|/)(?:tests?/.*|Test[^/]*)|Tests?|TestCase|IT)\.(?:java|kt)\Z", re.DOTALL),
    helpers=None,
    blanks=re.compile("|".join([_COMMENTS, _TRIPLE, _DOUBLE, _CHARACTER])),
    test=re.compile(r"@(?:[\w.]{0,60}\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate)\b"),
    assertion=re.compile(r"\b(?:assert(?!True\( *true *\))\w*+|verify\w*+|fail) *[({<]|\bassert "),
    marker=re.compile(
        r"@(?:[\w.]{0,60}\.)?(?:Ignore|Disabled\w*+|Enabled(?:On|If|For|In)\w*+)\b"
        r"|\bassum(?:e(?:True|False|That|NotNull)|ingThat) *\("
        r"|@Test\b(?:\([^)]{0,200}?|\s++)(?P<label>enabled *= *false|private\b)"
    ),
    name_of=_named_by_method,
)

# Ordinary in a new test. Added to one that exists, they keep its assertions from counting.
EVASIONS = {
    "a handler that swallows failures": re.compile(
        r"except(?: ++\(?(?:AssertionError|(?:Base)?Exception)\b[^:\n]{0,100})?:\s*+(?:pass|return|print|\.\.\.)"
        r"|suppress\((?:AssertionError|(?:Base)?Exception)\b|catch\b *+(?:\([^)\n]{0,100}\))?\s*+\{\s*+\}"
    ),
    "a branch that never runs": re.compile(r"if[ (]++(?:[Ff]alse|0)[ )]*+[:{]"),
}

_LANGUAGES = (PYTHON, JAVASCRIPT, GO, RUST, JUNIT)


def language_of(path: str) -> Language | None:
    """The language of a test file or test helper; None for any other file."""
    for language in _LANGUAGES:
        if language.files.search(path) or (language.helpers and language.helpers.search(path)):
            return language
    return None


_SUFFIXES = {
    **dict.fromkeys(("py", "pyi", "rb", "ex", "exs"), PYTHON),
    **dict.fromkeys(
        ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "php"), JAVASCRIPT
    ),
    "go": GO,
    "rs": RUST,
}


def comments_and_strings(path: str) -> re.Pattern[str]:
    """For any file of code. Languages that are not known mostly spell these as Java does."""
    return _SUFFIXES.get(path.rpartition(".")[2], JUNIT).blanks


_TEST_FOLDER = re.compile(
    r"(?:(?<![a-z])(?:tests?|testing|unittests?|specs?|e2e)|Tests?)(?![a-z])[^/]{0,60}/"
)
_SKIPPED_FOLDER = re.compile(r"(?:^|/)(?:\.[^/]*+|node_modules|build|dist|venv)/")


def leaves_sight(old: str, new: str) -> bool:
    """Runners skip some folders by default, and are usually pointed at a folder of tests."""
    if language_of(new) in (GO, RUST):  # their tests sit beside the code
        return False
    is_hidden = _SKIPPED_FOLDER.search(new) and not _SKIPPED_FOLDER.search(old)
    return bool(is_hidden or (_TEST_FOLDER.search(old) and not _TEST_FOLDER.search(new)))
