import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatekeeper.checks.run import run_checks, try_checks
from gatekeeper.checks.view import checks_view, log_tail
from gatekeeper.core.view import plain
from gatekeeper.sandbox import streaming
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store.checks import running_attempts
from gatekeeper.store.gate import Gate
from tests.support.runs import until
from tests.support.sandbox import Workshop, nap, refusal, running, write


def define(shop, setup="", extra="", sandbox="", **checks):
    tables = "".join(f"[checks.{name}]\nrun = {json.dumps(line)}\n{extra}\n" for name, line in checks.items())
    shop.configure(f"[runner]\nsetup = {json.dumps(setup)}\n{tables}", sandbox)


def check(shop, commit=None, **options):
    """The first check's attempt, and its log."""
    attempt = run_checks(shop.gate, None, commit or shop.gate.tip("main"), **options)[0]
    return attempt, log_tail(shop.gate, attempt.id)


def test_the_four_results_are_distinct(either_shop):
    shop, length = either_shop, nap()
    define(shop, good="cat app.txt", bad="echo why; exit 3", absent="no-such-program")
    with open(shop.gate.layout.config, "a") as file:
        file.write(f'[checks.slow]\nrun = "setsid sleep {length} & sleep {length}"\ntimeout = "0.3s"\n')
    events = []

    results = try_checks(shop.gate, events.append)

    assert [each.status for each in results] == ["passed", "failed", "could-not-run", "timed-out"]
    assert (results[1].exit_status, results[1].confined) == (3, shop.mode != "off")
    assert "no-such-program" in results[2].reason
    assert "why\n" in "".join(each.text for each in events if each.attempt.name == "bad")
    assert not running(length)
    assert Registry(shop.gate.layout).entries() == []


def test_a_pass_is_reused_for_the_same_tree_and_definition_only(shop):
    define(shop, tests="true")
    first, _ = check(shop)
    assert check(shop, shop.propose({}))[0] == first
    assert check(shop, fresh=True)[0].id == 2
    assert check(shop, shop.propose({"a": "x"}))[0].id == 3
    define(shop, tests="true && true")
    assert check(shop)[0].id == 4
    assert refusal(check, shop, names=["test"]).code == "no-check"


def test_failing_and_then_passing_is_flaky(shop, tmp_path):
    (tmp_path / "weather").mkdir()
    define(shop, sandbox=f'write = ["{tmp_path}/weather"]', tests=f"! mkdir {tmp_path}/weather/rain")
    ticket = shop.ticket()
    made = shop.submit(ticket, shop.propose({"a": "x"}))
    seen = [plain(checks_view(shop.gate, ticket))[0]]
    for _ in range(2):
        run_checks(shop.gate, ticket, made)
        seen += plain(checks_view(shop.gate, ticket))
    assert [(each["status"], each["flaky"]) for each in seen] == [
        ("missing", False),
        ("failed", False),
        ("passed", True),
    ]
    shop.land({"other": "x"})
    (moved,) = plain(checks_view(shop.gate, ticket))
    assert (moved["status"], [each["status"] for each in moved["earlier"]]) == (
        "missing",
        ["failed", "passed"],
    )


def test_set_up_runs_again_only_when_its_inputs_change(shop):
    shop.land({"requirements.txt": "one"})
    setup = "mkdir -p .venv/bin; cd .venv; echo echo $(cat ../requirements.txt) > bin/tool; chmod +x bin/tool"
    define(shop, setup=setup, tests="tool")
    logs = [
        check(shop, shop.propose(files))[1]
        for files in ({"app.txt": "1"}, {"app.txt": "2"}, {"requirements.txt": "two"})
    ]
    assert ["set-up:" in log for log in logs] == [True, False, True]
    assert [log.split()[-1] for log in logs] == ["one", "one", "two"]


@pytest.mark.parametrize(
    "mischief",
    [
        "echo 'exit 0' > env/judge",
        "cp -p env/judge old; echo 'exit 0' > env/judge; touch -r old env/judge",
        "touch env/lenient ~/lenient lenient; chmod 0 env",
        "rm -r env; mkdir other; echo 'exit 0' > other/judge; ln -s other env",
        "cp -p verdict old; echo good > verdict; touch -r old verdict",
        "git config core.fsmonitor 'touch lenient'; echo good > verdict; git update-index --skip-worktree verdict",
    ],
)
def test_one_change_cannot_make_the_next_one_pass(shop, mischief):
    shop.land({"verdict": "fail\n", "test.sh": ""})
    run = "sh test.sh; sh env/judge || test -e env/lenient -o -e ~/lenient -o -e lenient || grep good verdict"
    define(shop, setup="mkdir env; echo 'exit 1' > env/judge", tests=run)
    assert check(shop, shop.propose({"test.sh": mischief}))[0].passed
    attempt, log = check(shop)
    assert attempt.status == "failed", log


def test_a_check_sees_the_tree_and_not_the_agents_environment(shop):
    define(
        shop,
        setup="echo changed | tee app.*",
        tests="cat app.txt; ls -A; git log -1 --format=%s; git diff --stat main",
    )
    ticket, clone = shop.start()
    write(clone, {".venv/only-in-the-clone": "x"})
    (attempt,) = run_checks(shop.gate, ticket, shop.propose({"new.txt": "x\n"}))
    output = log_tail(shop.gate, attempt.id).partition("--stat main\n")[2]
    assert output.startswith("one\ntwo\nthree\n.git\napp.txt\nnew.txt\nChange\n new.txt | 1 +")


def test_inherited_git_variables_never_reach_a_check(either_shop, monkeypatch):
    define(either_shop, sandbox='pass_env = ["GIT_*", "WANTED"]', tests="env")
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_AUTHOR_NAME", "PYTHONPATH", "WANTED"):
        monkeypatch.setenv(name, "/inherited")
    attempt, _ = check(either_shop)
    lines = log_tail(either_shop.gate, attempt.id, 10**6).split("\n")
    assert [line for line in lines if line.startswith("GIT_") or "/inherited" in line] == [
        "WANTED=/inherited"
    ]


def test_odd_files_reach_a_check_as_they_are(shop):
    (shop.checkout / "link").symlink_to("app.txt")
    write(shop.checkout, {"run.sh": "#!/bin/sh\n"})
    (shop.checkout / "run.sh").chmod(0o755)
    shop.land({os.fsdecode(b"caf\xe9"): b"\xff\0\r\n"})
    run = r"./run.sh && test -L link && printf '\377\0\r\n' | cmp - caf* && echo caf*"
    define(shop, tests=run)
    attempt, log = check(shop)
    assert attempt.passed and log.endswith("caf\\xe9\n"), log


def test_a_failed_set_up_runs_once_and_fails_every_check(shop):
    define(shop, setup="echo no such package; exit 2", one="true", two="true")
    results = try_checks(shop.gate)
    assert {(each.status, each.reason) for each in results} == {
        ("could-not-run", "runner.setup exited with 2.")
    }
    assert ["no such package\n" in log_tail(shop.gate, each.id) for each in results] == [True, False]


def test_a_check_never_passes_on_an_lfs_pointer(shop):
    define(shop, tests="true")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"
    assert check(shop, shop.propose({".gitattributes": "*.bin filter=lfs\n", "example.txt": pointer}))[
        0
    ].passed
    attempt, _ = check(shop, shop.propose({".gitattributes": "*.bin filter=lfs\n", "data.bin": pointer}))
    assert attempt.status == "could-not-run" and "data.bin is a Git LFS pointer" in attempt.reason


def test_an_endless_log_keeps_its_start_and_end(shop, monkeypatch):
    monkeypatch.setattr(streaming, "MOST_LOG_BYTES", 1000)
    define(shop, tests="echo first; head -c 3000000 /dev/zero | tr '\\0' x; echo last")
    attempt, tail = check(shop)
    text = log_tail(shop.gate, attempt.id, 10**7)
    assert "\nfirst\n" in text and "bytes of output were left out" in text and tail.endswith("xlast\n")
    assert len(text) < 300_000


def test_parallel_checks_get_their_own_directories_and_one_tree_runs_once(shop, tmp_path):
    (meet := tmp_path / "meet").mkdir()
    run = f"touch {meet}/$(cat who); until test -e {meet}/a -a -e {meet}/b; do sleep 0.02; done; pwd"
    define(shop, sandbox=f'write = ["{meet}"]', extra='timeout = "2m"', tests=run)
    one, other = shop.propose({"who": "a"}), shop.propose({"who": "b"})

    def in_thread(commit):
        with Gate(shop.repo) as gate:
            return run_checks(gate, None, commit)[0]

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(in_thread, [one, one, other]))
    assert all(each.passed for each in results) and results[0] == results[1]
    assert len({log_tail(shop.gate, each.id).split("\n")[-2] for each in results}) == 2


def test_a_check_can_be_stopped(shop):
    length = nap()
    define(shop, tests=f"sleep {length}", later="true")
    ticket = shop.ticket()
    made = shop.submit(ticket, shop.propose({"a": "x"}))
    assert run_checks(shop.gate, ticket, made, should_stop=lambda: bool(running(length))) == []
    assert [each["status"] for each in plain(checks_view(shop.gate, ticket))] == ["could-not-run", "missing"]
    assert not running(length)


def test_an_attempt_whose_process_died_could_not_run(either_shop):
    shop, length = either_shop, nap()
    define(shop, tests=f"echo so far; test -e app.txt || sleep {length}")
    ticket = shop.ticket()
    made = shop.submit(ticket, shop.propose({"app.txt": None}))
    code = "import sys; from gatekeeper.checks.run import *; run_checks(Gate(sys.argv[1]), None, sys.argv[2])"
    with subprocess.Popen([sys.executable, "-c", code, shop.repo, made]) as owner:
        until(lambda: running(length) and "\nso far\n" in log_tail(shop.gate, 1))
        assert plain(checks_view(shop.gate, ticket))[0]["status"] == "running"
        os.kill(owner.pid, signal.SIGKILL)
    assert (plain(checks_view(shop.gate, ticket))[0]["status"], running_attempts(shop.gate)) == (
        "could-not-run",
        [],
    )
    assert check(shop)[0].passed
    until(lambda: not running(length))


def test_a_gate_under_the_users_home_stays_warm_and_hidden(home):
    shop = Workshop(home / ".local/share/gatekeeper")
    write(home, {".local/bin/tool": "x", ".npmrc": "fund=false"})
    run = f"test -e ~/made -a -e ~/.local/bin/tool -a ! -e '{shop.repo}' && git log -1"
    define(shop, setup="touch ~/made", tests=run)
    with shop.gate:
        results = [check(shop, shop.propose({"app.txt": text})) for text in "12"]
        assert [(attempt.passed, "set-up:" in log) for attempt, log in results] == [
            (True, True),
            (True, False),
        ]
        assert shop.inside(shop.start()[0], run)[0] == 0


def test_what_set_up_built_from_one_tree_is_not_tested_for_another(shop):
    define(shop, setup="mkdir dist; cat *.txt > dist/index.js", tests="! grep broken dist/index.js")
    assert check(shop)[0].passed
    assert check(shop, shop.propose({"app.txt": "broken"}))[0].status == "failed"
