import hashlib
import random

import pytest

from gatekeeper.core.config_file import parse_config
from gatekeeper.policy.problem import GateError

HEAD = 'version = 1\nprotected = ["main"]\n'
SAMPLE = (
    HEAD
    + '[checks.tests]\nrun = """\necho 你好\npytest -q"""\ntimeout = "90s"\n[flags]\nmax_file_size = "2 MB"\n'
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
def test_the_file_reads_the_same_however_it_was_saved(encoding, line_end):
    config = parse_config(SAMPLE.replace("\n", line_end).encode(encoding))
    assert (config.checks["tests"].run, config.checks["tests"].timeout) == ("echo 你好\npytest -q", 90)
    assert config.flags.max_file_size == 2_000_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "[review]\naproval = 2", "unknown key review.aproval (did you mean review.approvals?)"),
        (HEAD + "approvals = 2", "did you mean review.approvals?"),
        (HEAD + "[reveiw]\napprovals = 2\nself_approval = true", "did you mean review?"),
        (HEAD + "[checks.a]\nrun = 'x'\ntimout = 1", "did you mean checks.a.timeout?"),
        (HEAD + "[review]\napprovals = 0", "review.approvals must be a whole number from 1"),
        (HEAD + "[review]\napprovals = true", "must be a whole number"),
        (HEAD + "[review]\nself_approval = 'false'", "must be true or false"),
        (HEAD + "[checks.a]\nrun = ' '", "must be a command"),
        (HEAD + "[checks.a]\ntimeout = 1", "checks.a.run is missing"),
        (HEAD + "[checks.'../a']\nrun = 'x'", "may hold only"),
        (HEAD + "[runner]\nmax_time = 'soon'", "must be a time"),
        (HEAD + "[flags]\noff = ['secrets']", "must list only"),
        (HEAD + "[merge]\nstrategy = “merge”", "curly quotes"),
        ("version = 1\nprotected = []", "at least one branch"),
        ("version = 1\nprotected = ['release/*']", "plain branch names"),
        ("version = 1\nprotected = ['refs/heads/main']", "plain branch names"),
        ("version = 1\nprotected = ['main\u200b']", "plain branch names"),
        (
            HEAD + "[checks.a]\nrun = 'pytest\u00a0-q'",
            "checks.a.run holds an invisible or wide space (U+00A0)",
        ),
        (HEAD + "[review]\napprovals = '2'", "without quotes"),
        ("```toml\n" + HEAD + "```", "Markdown code block"),
        ("version = 2", "from a newer gatekeeper"),
        pytest.param(HEAD + "a = " + "[" * 5000, "nested too deeply", id="lists"),
        pytest.param(HEAD + "[runner]\nmax_time" + ".a" * 2000 + " = 1", "gate.toml: ", id="tables"),
        pytest.param("version = " + "9" * 5000, "digits", id="digits"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(GateError) as caught:
        parse_config(text.encode())
    assert cause in caught.value.message


def test_a_result_lapses_with_each_setting_that_defines_it_and_no_other():
    def definition(rest):
        return parse_config(f"{HEAD}[checks.a]\nrun = 'x'\n{rest}".encode()).check_definition("a")

    def as_released(setup):
        return hashlib.sha256(f'["x",600.0,false,"{setup}"]'.encode()).hexdigest()[:16]

    assert definition("") == definition("[runner]\nparallel = 2") == as_released("")
    others = [
        "[runner]\nsetup = 's'",
        "[runner]\nsetup = 's'\nsetup_inputs = ['a']",
        "[runner]\nsetup = 's'\nsetup_inputs = ['b']",
        "[runner]\ncopy = ['a']",
        "[sandbox]\nmode = 'off'",
        *(f"[sandbox]\n{key} = ['/a']" for key in ("read", "write", "pass_env")),
    ]
    assert len({as_released(""), as_released("s"), *map(definition, others)}) == len(others) + 2


def test_a_legacy_encoding_is_named_with_its_line():
    with pytest.raises(GateError, match="not valid UTF-8 text: see line 5"):
        parse_config(SAMPLE.encode("gbk"))


def test_random_damage_gives_a_config_or_a_clear_error():
    dice, outcomes = random.Random(4), set()
    for _ in range(1500):
        data = bytearray(SAMPLE.encode())
        at = dice.randrange(len(data))
        data[at : at + dice.randint(0, 12)] = dice.choice(
            [b"", b"[", b"= 1\n", b"{}", b".", dice.randbytes(1)]
        )
        try:
            outcomes.add(parse_config(bytes(data)).version)
        except GateError as error:
            outcomes.add(error.code)
    assert outcomes == {1, "bad-config", "bad-encoding"}
