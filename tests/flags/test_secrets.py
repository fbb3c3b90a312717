import base64
import gzip
import io
import random
import string
import sys
import zipfile
from unittest import mock

import pytest

from gatekeeper.flags import contents, scanner, secret_rules
from gatekeeper.policy.problem import GateError
from tests.support.flag_bench import FlagBench, github_token, random_text

TOKEN = github_token()
HEX = "0123456789abcdef"
KEY_EDGE = "-----{} RSA PRIVATE" + " KEY-----\n"
KEY_BODY = "".join(random_text(64, seed) + "\n" for seed in range(5))
CREDENTIALS = {
    "github-pat": f'key = "{TOKEN}"',
    "anthropic-api-key": f"export KEY=sk-ant-api03-{random_text(93)}AA",
    "aws-access-token": "id: AKIA" + random_text(16, alphabet=string.ascii_uppercase + "234567"),
    "stripe-access-token": f"charge('sk_live_{random_text(24)}')",
    "gitlab-pat": f"glpat-{random_text(20)}",
    "gcp-api-key": f'"AIza{random_text(35)}"',
    "github-fine-grained-pat": f"github_pat_{random_text(82)}",
    "private-key": KEY_EDGE.format("BEGIN") + KEY_BODY + KEY_EDGE.format("END"),
    "generic-credential-uri": "postgres:/" + f"/app:{random_text(12)}@db.acme.io/shop",
    "random-value-with-secret-name": f"SESSION_SECRET={random_text(32, 5)}",
}


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner.txt", data)
    return buffer.getvalue()


@pytest.mark.parametrize("rule", CREDENTIALS)
def test_a_credential_is_flagged_once_with_its_place_and_without_its_value(bench, rule):
    [flag] = bench.flags_for({"app.cfg": f"# héllo\n\n{CREDENTIALS[rule]}\n"})
    assert (flag.code, flag.path, flag.line) == ("secret", "app.cfg", 3)
    assert flag.reason == f"Holds what looks like a credential: {rule}."


@pytest.mark.parametrize(
    "line",
    [
        'password = os.environ["DATABASE_PASSWORD"]',
        'api_key = "your-api-key-goes-here-123"',
        "token = tokenizer.next_token_or_none2",
        "url = 'https://user:pass@example.com/'",
        "http://me:foobar@foodomain.com/",
        "postgres://postgres:password@localhost/test",
        f'sha256 = "{random_text(64, alphabet=HEX)}"',
        f'"integrity": "sha512-{random_text(86)}=="',
        "AKIA" + "IOSFODNN7EXAMPLE",
        "if line == '" + KEY_EDGE.format("BEGIN").strip() + "':",
    ],
)
def test_placeholders_and_hashes_are_not_secrets(bench, line):
    assert bench.flags_for({"app.py": line + "\n"}) == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_any_encoding_and_line_end_reads_like_a_clean_file(bench, encoding):
    [clean] = bench.flags_for({"a.ini": f"[café]\nkey = {TOKEN}\n"})
    assert bench.flags_for({"a.ini": f"[café]\r\nkey = {TOKEN}\r\n".encode(encoding)}) == [clean]


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": f"k = '{TOKEN}'  # pragma: allowlist secret gitleaks:allow kingfisher:ignore\n"},
        {"a.py": f"k = '{TOKEN}'\n", ".gitattributes": "* binary -diff\n", ".gitleaksignore": "a.py\n"},
        {"node_modules/x/package-lock.json": TOKEN},
        {"logo.svg": TOKEN},
        {"a.bin": b"\0\1\xff" + TOKEN.encode() + b"\0"},
        {"mixed.txt": b"first line in UTF-8\n" + f"{TOKEN}\r\n".encode("utf-16")},
        {"false-mark.txt": b"\xff\xfe " + TOKEN.encode()},
        {"a.json": base64.b64encode(f"token: {TOKEN}\n".encode())},
        {"a.dat": zipped(f"{TOKEN}\n" * 9)},
        {"a.gz": gzip.compress(zipped(f"{TOKEN}\n" * 9))},
        {"min.js": "x=1;" * 200_000 + f"k='{TOKEN}'"},
        {"link": (TOKEN, 0o120000)},
    ],
    ids=lambda files: next(iter(files)),
)
def test_nothing_in_the_change_hides_a_secret(bench, files):
    flags = bench.flags_for(files, "secret")
    assert [flag.path for flag in flags] == [next(iter(files))]
    assert "github-pat" in flags[0].reason


def test_a_secret_that_was_removed_again_is_found_in_its_commit(bench):
    added = bench.commit(bench.main, {"a.py": f"k = '{TOKEN}'\n"})
    [flag] = bench.flags(bench.commit(added, {"a.py": "k = None\n"}))
    assert (flag.code, flag.line) == ("secret", 1)
    assert added[:10] in flag.reason


def test_a_secret_in_a_message_keeps_its_fingerprint_when_reworded(bench):
    [one] = bench.flags(bench.commit(bench.main, {"a": "1"}, f"Work\n\nUse {TOKEN}"))
    [other] = bench.flags(bench.commit(bench.main, {"a": "1"}, f"Log in with {TOKEN} now"))
    assert (one.code, one.path, one.line) == ("secret", None, 3)
    assert one.fingerprint == other.fingerprint


def test_a_secret_in_a_name_is_masked_in_every_flag(bench):
    bench.seed({f"{TOKEN}.test.js": f"it('uses {TOKEN} ', () => {{}})\n"})
    skipped = {f"{TOKEN}.test.js": f"it.skip('uses {TOKEN} ', () => {{}})\n"}
    flags = bench.flags_for({**skipped, f"{TOKEN}.py": f"k = '{github_token(1)}'\n"}, scope=["src"])
    assert {flag.code for flag in flags} == {"secret", "tests-weakened", "out-of-scope"}
    assert TOKEN[4:14] not in repr(flags)


def test_a_secret_that_main_has_is_not_new_when_edited_moved_or_merged_in(bench):
    start = bench.seed({"old.py": f"k = '{TOKEN}'\n", "shared.py": "a\n\n\n\nb\n"})
    own = bench.commit(start, {"old.py": None, "new.py": f"key = '{TOKEN}'\n", "shared.py": "A\n\n\n\nb\n"})
    theirs = {"shared.py": f"a\n\n\n\n{github_token(1)}\n", "more.py": github_token(2), ".env": "A=1\n"}
    bench.seed(theirs)
    merged = theirs | {"shared.py": f"A\n\n\n\n{github_token(1)}\n"}
    assert bench.flags(bench.commit([own, bench.main], merged)) == []


def test_a_secret_written_into_a_merge_commit_is_found(bench):
    own = bench.commit(bench.main, {"a": "1"})
    bench.seed({"b": "2"})
    merge = bench.commit([own, bench.main], {"b": "2", "c": TOKEN})
    assert [flag.path for flag in bench.flags(bench.commit(merge, {"c": None}))] == ["c"]


def test_a_secret_in_an_unrelated_history_that_was_merged_is_found(bench):
    root = bench.commit([], {"c": TOKEN})
    assert [flag.path for flag in bench.flags(bench.commit([bench.main, root], {"a": "1"}))] == ["c"]


def test_fingerprints_tell_secrets_apart_and_cannot_be_worked_out_elsewhere(bench, tmp_path):
    other_gate = FlagBench(tmp_path / "other.git")
    changes = [(bench, TOKEN), (bench, github_token(1)), (other_gate, TOKEN)]
    assert len({gate.flags_for({"a": token})[0].fingerprint for gate, token in changes}) == 3


def test_a_flood_is_folded_into_a_flag_that_still_notices_one_more(bench):
    many, more = (bench.flags_for({"a": "\n".join(map(github_token, range(n)))}) for n in (50, 51))
    assert len(many) == 21
    assert many[-1].reason == "And 30 more like these."
    assert many[-1].fingerprint != more[-1].fingerprint


@pytest.mark.parametrize("limit", ["MOST_BYTES_A_FILE", "MOST_BYTES_IN_ALL"])
def test_a_file_past_a_limit_is_flagged_as_not_scanned(bench, monkeypatch, limit):
    monkeypatch.setattr(contents, limit, 100)
    [flag] = bench.flags_for({"big.txt": "word\n" * 100})
    assert flag.code == "secret"
    assert flag.reason.startswith("Not scanned for secrets: the file")


def test_a_scan_that_runs_out_of_time_is_flagged(bench, monkeypatch):
    monkeypatch.setattr(secret_rules, "SCAN_SECONDS", 1e-9)
    [flag] = bench.flags_for({"a": TOKEN})
    assert flag.reason.startswith("Not scanned for secrets: the scan took")


@pytest.mark.parametrize(
    "archive",
    [
        zipped(random_text(500))[:-40],
        gzip.compress(b"0" * 21_000_000, 1),
        zipped("x" * 99).replace(b"\x14\0\0\0", b"\x14\0\1\0"),
        b"7z\xbc\xaf\x27\x1c\0\4",
    ],
    ids=["damaged", "bomb", "encrypted", "unknown"],
)
def test_an_archive_that_cannot_be_unpacked_is_flagged(bench, archive):
    [flag] = bench.flags_for({"a.dat": archive})
    assert flag.reason.startswith("Not scanned for secrets: the archive")


def test_harmless_binary_files_and_archives_pass(bench):
    assert bench.flags_for({"a.png": random.Random(1).randbytes(200_000), "a.zip": zipped("hello")}) == []


def test_the_rules_are_not_loaded_for_a_plain_change(bench, monkeypatch):
    monkeypatch.setattr(secret_rules.SecretRules, "find", None)
    assert bench.flags_for({"calc.py": "def add(a, b):\n    return a + b\n"}) == []


def test_compiled_rules_are_kept_where_others_cannot_replace_them(tmp_path, monkeypatch):
    environment, state = tmp_path / "shared" / "venv", tmp_path / "state"
    environment.mkdir(0o755, parents=True)
    state.mkdir(0o755)
    monkeypatch.setattr("sys.prefix", str(environment))
    environment.parent.chmod(0o755)
    assert scanner.cache_folder(str(state)) == str(environment / "secret-rules")
    environment.parent.chmod(0o775)
    assert scanner.cache_folder(str(state)) == str(state / "secret-rules")


def test_keys_that_only_their_surroundings_give_away(bench):
    files = {
        "header.py": f'headers = {{"Authorization": "Bearer {random_text(40, 11)}"}}',
        "client.py": f"OpenAI('sk-proj-{random_text(100, 7)}')",
        "settings.py": f"SECRET_KEY = '{random_text(50, 3, string.ascii_lowercase + string.digits + '$(-)')}'",
    }
    harmless = {"a.md": "Bearer YOUR_PERSONAL_ACCESS_TOKEN_HERE and sk-learn-is-a-library-for-machines"}
    assert {flag.path for flag in bench.flags_for(files | harmless)} == set(files)


@pytest.mark.parametrize("loaded", [None, mock.Mock(**{"scan_input.side_effect": RuntimeError("broken")})])
def test_a_missing_or_failing_scanner_refuses_the_revision(bench, monkeypatch, loaded):
    monkeypatch.setattr(secret_rules.SecretRules, "_loaded", loaded)
    if loaded is None:
        monkeypatch.setitem(sys.modules, "kingfisher_sdk", None)
    with pytest.raises(GateError) as refusal:
        bench.flags_for({"a": TOKEN})
    assert refusal.value.code == "scanner-failed"


def test_only_the_first_scan_announces_its_wait(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(scanner, "cache_folder", lambda _: str(tmp_path / "rules"))
    monkeypatch.setitem(sys.modules, "kingfisher_sdk", mock.Mock(__version__="1"))  # compiling takes seconds
    told = []
    with scanner.announcing_waits(told.append):
        for _ in range(2):
            scanner.load_scanner("", bench.gate.log)
    assert told == [f"{scanner.COMPILING}, once."]
