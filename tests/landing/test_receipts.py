"""Signing, verifying, rotating and publishing receipts, through real pushes and real clones."""

import base64
import json
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from gatekeeper.core.git import Git
from gatekeeper.landing.receipts import keys, signing
from gatekeeper.landing.receipts.envelopes import seal
from gatekeeper.policy.names import RECEIPTS
from gatekeeper.store.gate import Gate
from tests.support.forge import Forge
from tests.support.programs import require
from tests.support.workbench import Workbench
from tests.support.workflow import approved, wait_until
from tests.support.world import World

MANUAL = Path(__file__).parents[2] / "docs" / "receipts.md"
FETCH = f"+{RECEIPTS}:{RECEIPTS}"


def land(world, files, title="A change"):
    world.cli("merge", approved(world, files, title))
    return world.tip()


def line_of(world, commit="main"):
    return world.gate_git("notes", "--ref", "gatekeeper", "show", commit)


def statement_in(line):
    return json.loads(base64.b64decode(json.loads(line)["payload"]))


def facts(world, commit="main"):
    return statement_in(line_of(world, commit))["predicate"]


def far_clone(world, name="far", *options):
    """As on another machine: its remote is no gate."""
    mirror, clone = world.root / f"{name}.git", world.root / name
    world.git("clone", "-q", "--mirror", "--template=", str(world.gate), str(mirror))
    world.git("clone", "-q", "--template=", *options, mirror.as_uri(), str(clone))
    world.git("fetch", "-q", "origin", FETCH, cwd=clone)
    return clone


def catch_up(world, clone):
    world.git("pull", "-q", str(world.gate), "main", cwd=clone)
    world.git("fetch", "-q", str(world.gate), FETCH, cwd=clone)


def put_note(world, clone, commit, line):
    world.git("notes", "--ref", "gatekeeper", "add", "-f", "-F", "-", commit, cwd=clone, data=line.encode())


def failure(world, clone, *options):
    result = world.try_cli("verify", "--json", *options, cwd=clone)
    assert result.status == 1, result.text
    problem = json.loads(result.out)["problem"]
    assert problem["commit"][:12] in result.err
    return problem["code"], problem["commit"]


def kinds(world, *options, cwd=None):
    found = world.json("verify", *options, cwd=cwd)["receipts"]
    return {kind: number for kind, number in found.items() if number}


def key_file(world, name="gate.pem"):
    (path := world.root / name).write_text(world.cli("key").out)
    return path


@pytest.fixture(scope="module")
def three_landings(first_world, tmp_path_factory):
    """The second is a fast-forward of two commits."""
    world = first_world.copy_to(tmp_path_factory.mktemp("signed"))
    world.configure(receipts__sign=True)
    land(world, {"a": "a"})
    name = world.ticket({"b": "b"})
    world.commit({"b": "bb"})
    world.submit(name)
    world.approve(name)
    world.accepted("HEAD:main", env={"GATEKEEPER_OWN_PUSH": "1"})
    land(world, {"c": "c"})
    return world


@pytest.fixture
def signed(three_landings, tmp_path):
    world = three_landings.copy_to(tmp_path / "signed")
    yield world
    world.end_dispatcher()


def test_a_receipt_holds_what_the_hook_relied_on_and_no_free_text(world):
    key = world.gate / "gatekeeper" / "receipts.key"
    (beside := world.root / "beside").touch()
    unseen = f"test -e {beside} && test ! -e {key}"  # even where the folder around the gate is shown
    world.configure(sandbox__read=[str(world.root)])
    world.configure(receipts__sign=True, sandbox__mode="required", review__approvals=2)
    world.configure(agents__shell__command=["sh"], runner__agent="shell", flags__sensitive_paths=["pay.txt"])
    world.configure(checks__tests__run=unseen, checks__lint__run="false")
    world.configure(checks__docs__run="false", checks__docs__paths=["*.md"])
    assert key.stat().st_mode & 0o077 == 0
    world.cli("ticket", "new", "Private title")
    world.try_cli("run-agent", "T-1", f"{unseen} && echo private > pay.txt")
    world.approve("T-1", "--accept=sensitive-path", actor="local")
    with Workbench(world) as bench:
        ana = bench.client("ana", "review")
        for action, fields in (("approve", {"accept": "sensitive-path"}), ("waive", {"name": "lint"})):
            sent = ana.post(f"/tickets/T-1/{action}", data={"revision": 1, "reason": "private", **fields})
            assert sent.status_code == 200, sent.text
        wait_until(lambda: not world.jobs())
        revision = world.json("ticket", "show", "T-1")["revisions"][0]
        world.git("fetch", "-q", "gate", "refs/gatekeeper/tickets/T-1/1")
        world.accepted("FETCH_HEAD:main", env={"GATEKEEPER_OWN_PUSH": "1"})  # which wakes no signer
        assert world.try_git("--git-dir", str(world.gate), "notes", "--ref=gatekeeper", "show", "main").status
        # All that the landing rested on changes before its receipt is signed.
        world.config_file.write_text(world.config_file.read_text().replace('"false"', '"true"'))
        with world.open() as gate:
            gate.db.execute("UPDATE check_attempts SET status = 'timed-out'")
        page = ana.get("/history").text
    for shown in ("Signed receipt", "ana (authenticated)", "local (name not authenticated)", "in a sandbox"):
        assert shown in page
    statement = statement_in(line_of(world))
    tree, said = world.gate_git("rev-parse", "main^{tree}"), statement["predicate"]
    assert statement["subject"][0]["digest"] == {"gitCommit": world.tip(), "gitTree": tree}
    assert (said["kind"], said["ticket"], said["submittedBy"]) == ("landing", "T-1", "agent:shell")
    assert said["revisionCommit"] in revision.values()
    assert [(one["name"], one["authenticated"], one["acceptedFlags"]) for one in said["approvals"]] == [
        ("local", False, ["sensitive-path"]),
        ("ana", True, ["sensitive-path"]),
    ]
    tests, lint, docs = said["checks"]
    assert (tests["status"], tests["confined"], tests["worker"]) == ("passed", True, None)
    assert (lint["status"], lint["waiver"]["name"], lint["waiver"]["authenticated"]) == (
        "failed",
        "ana",
        True,
    )
    assert docs["status"] == "skipped"
    assert [(run["agent"], run["confined"]) for run in said["runs"]] == [("shell", True)]
    assert "private" not in json.dumps(statement).lower()
    assert world.json("why", "pay.txt:1")["receipt"]["statement"] == statement
    world.start()
    tally = world.json("verify")["landings"]
    assert [tally[name] for name in ("approved", "authenticated", "waived", "flagged")] == [1, 0, 1, 1]


def test_every_way_onto_a_branch_has_its_own_kind(world):
    forge = Forge(world)
    land(world, {"early": "x"})
    world.fails("receipts-off", "verify")
    world.fails("receipts-off", "key")
    assert world.json("why", "early:1")["receipt"] is None
    world.cli("upstream", "publish")
    assert RECEIPTS not in forge.refs()
    world.configure(receipts__sign=True, rules__docs__paths=["*.md"], rules__docs__approvals=0)
    forge.catch_up()  # a merge at the forge that takes the old tip off the first-parent line
    forge.git("checkout", "-q", "HEAD^")
    forge.commit({"theirs": "x"})
    forge.git("merge", "-q", "--no-edit", "origin/main")
    forge.push()
    world.cli("upstream", "pull")
    world.cli("merge", world.ticket({"notes.md": "x\n"}))
    assert (facts(world)["rules"], facts(world)["approvals"]) == (["docs"], [])
    world.start()
    world.accepted("HEAD:refs/heads/old")
    world.configure(protected=["main", "stable", "old"])
    world.accepted("HEAD:refs/heads/stable")
    world.git("fetch", "-q", "gate")
    on_main = {"landing": 1, "before-signing": 1, "import": 1, "seed": 1}
    assert kinds(world, "gate/main") == on_main
    assert kinds(world, "gate/stable") == kinds(world, "gate/old") == {**on_main, "branch": 1}
    assert world.json("verify")["landings"]["by_rule"] == 1
    land(world, {"later": "x"})
    world.start()
    assert failure(world, world.checkout, "--branch", "stable") == ("receipt-missing", world.tip())


@pytest.mark.parametrize("rewrites", [False, True])
def test_a_commit_that_went_around_the_gate_fails_until_it_is_acknowledged(signed, rewrites):
    signed.start()
    signed.start("HEAD^" if rewrites else "HEAD")
    sneaked = signed.commit({"sneaked": "x"})
    signed.commit({"sneaked": "y"})
    signed.accepted("HEAD:refs/heads/free")
    signed.gate_git("update-ref", "refs/heads/main", moved_to := signed.head())
    land(signed, {"d": "d"})
    signed.start()
    assert failure(signed, signed.checkout) == ("receipt-missing", sneaked)
    signed.cli("audit", "--acknowledge", moved_to, "-m", "By hand")
    assert kinds(signed) == {"landing": 3 if rewrites else 4, "acknowledged": 1, "seed": 1}
    assert moved_to[:12] in signed.cli("verify").out


def test_verify_names_the_first_commit_that_is_missing_altered_or_signed_by_another(signed):
    clone, key = far_clone(signed), key_file(signed)
    third, second, inner, first = signed.git("rev-list", "-4", "HEAD", cwd=clone).split()
    sound, line = signed.git("rev-parse", RECEIPTS, cwd=clone), line_of(signed, second)
    lie = statement_in(line)
    lie["predicate"]["approvals"][0]["name"] = "mallory"
    edited = json.dumps({**json.loads(line), "payload": base64.b64encode(json.dumps(lie).encode()).decode()})
    stranger = keys.read_private_key(keys.new_private_key())
    odd = [json.dumps({**json.loads(line), name: value}) for name in json.loads(line) for value in (7, [{}])]
    spoilt = (edited, line_of(signed, first), line[:100], "[" * 5000, "null", "é", *odd)
    signed.gate.rename(signed.root / "away")
    assert kinds(signed, "--key", key, cwd=clone) == {"landing": 3, "seed": 1}
    for note in spoilt:
        put_note(signed, clone, second, note)
        assert failure(signed, clone) == ("receipt-altered", second), note
    put_note(signed, clone, second, seal(lie, stranger).decode())
    assert failure(signed, clone) == ("receipt-other-key", second)
    signed.git("notes", "--ref", "gatekeeper", "remove", second, third, cwd=clone)
    assert failure(signed, clone) == ("receipt-missing", inner)

    signed.git("update-ref", RECEIPTS, sound, cwd=clone)
    assert signed.json("verify", first, cwd=clone)["newer"] == 2
    signed.git("commit", "-q", "--amend", "-m", "Reworded", cwd=clone)
    signed.git("replace", signed.head(clone), third, cwd=clone)
    assert failure(signed, clone) == ("receipt-missing", signed.head(clone))
    key.write_text(keys.public_text(stranger.public_key))
    assert failure(signed, clone, third, "--key", key)[0] == "receipt-other-key"
    signed.cli("verify", third, cwd=clone)  # a key that failed is not remembered


def test_a_fresh_clone_is_told_the_one_command_and_remembers_the_key(signed):
    clone, name = far_clone(signed, "shallow", "--depth=1"), signed.json("key")["id"]
    signed.git("update-ref", "-d", RECEIPTS, cwd=clone)
    command = signed.fails("no-receipts", "verify", cwd=clone).err.rpartition("next: ")[2]
    subprocess.run(command, shell=True, cwd=clone, check=True, capture_output=True)
    first, again = (signed.json("verify", cwd=clone) for _ in range(2))
    assert (first["first_use"], again["first_use"], again["key"]) == (True, False, name)
    assert again["receipts"]["landing"] == 3
    signed.start()
    assert not signed.json("verify")["first_use"]  # the user's checkout has notes and key from its gate

    saved = signed.root / "saved key.pem"
    saved.write_text(signed.cli("key").out.replace("\n", "\r\n"), encoding="utf-8-sig")
    for given in (saved, name.upper()):
        signed.cli("verify", "--key", given, cwd=clone)
    for given in ("absent", signed.root, signed.gate / "gatekeeper" / "receipts.key"):
        signed.fails("bad-key", "verify", "--key", given, cwd=clone)
    signed.fails("no-commit", "verify", "nowhere", cwd=clone)
    signed.fails("no-repository", "verify", cwd=signed.root)
    signed.cli("--gate", signed.gate, "verify", cwd=signed.root)


def test_the_manual_checks_a_receipt_with_openssl_alone(signed):
    require("openssl")
    clone = far_clone(signed)
    key_file(signed, "far/gate.pem")
    (script,) = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)

    def run(command):
        return subprocess.run(["sh", "-ec", command], cwd=clone, capture_output=True, text=True)

    assert (done := run(script)).returncode == 0, done.stderr
    assert json.loads(done.stdout.partition("\n")[2])["subject"][0]["digest"]["gitCommit"] == signed.tip()
    assert (
        signed.json("key")["id"]
        in run("openssl pkey -pubin -in gate.pem -outform DER | openssl sha256").stdout
    )
    envelope = json.loads(line_of(signed))
    envelope["payload"] = json.loads(line_of(signed, "main^"))["payload"]
    put_note(signed, clone, "main", json.dumps(envelope, separators=(",", ":")))
    assert "Failure" in (done := run(script)).stdout
    assert done.returncode == 1


def test_a_clone_follows_a_rotation_and_then_refuses_the_old_key(signed):
    clone, old, private = (
        far_clone(signed),
        key_file(signed, "old.pem"),
        signed.gate / "gatekeeper/receipts.key",
    )
    signed.cli("verify", cwd=clone)
    retired, before = keys.read_private_key(private.read_bytes()), statement_in(line_of(signed))
    signed.fails("agent-cannot-review", "key", "--rotate", actor="agent:x")
    signed.start()
    signed.cli("verify")
    signed.cli("key", "--rotate")
    new = signed.json("key", "--rotate")
    assert signed.json("verify")["key"] == new["id"]  # beside its gate, a checkout learns of it at once
    assert new["handed_over"]
    assert statement_in(line_of(signed)) == before
    tip = land(signed, {"d": "d"})
    catch_up(signed, clone)
    for options in ((), ("--key", old), ("--key", key_file(signed))):
        assert signed.json("verify", *options, cwd=clone)["key"] == new["id"]
    put_note(signed, clone, tip, seal(statement_in(line_of(signed)), retired).decode())
    assert failure(signed, clone) == failure(signed, clone, "--key", old) == ("receipt-other-key", tip)

    private.unlink()  # landings go on, nothing is silent, and nobody's trust moves without the old key
    assert "[key-lost]" in signed.cli("merge", approved(signed, {"e": "e"})).err
    assert signed.json("why", "e:1")["receipt"]["state"] == "pending"
    assert "key --rotate --lost" in signed.cli("doctor").out
    signed.fails("key-lost", "key", "--rotate")
    assert not signed.json("key", "--rotate", "--lost")["handed_over"]
    assert "[key-lost]" not in signed.cli("status").err
    catch_up(signed, clone)
    assert failure(signed, clone)[0] == "receipt-other-key"
    assert kinds(signed, "--key", key_file(signed), cwd=clone) == {"landing": 5, "seed": 1}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("rotates", [False, True])
def test_signing_can_be_cut_off_after_any_write(signed, tmp_path, monkeypatch, rotates):
    old = key_file(signed)
    signed.approve(signed.ticket({"d": "d"}))
    signed.accepted("HEAD:main", env={"GATEKEEPER_OWN_PUSH": "1"})
    statements = set()
    for step in count(1):
        world, steps = signed.copy_to(tmp_path / str(step)), count(1)

        def dying(real, step=step, steps=steps):
            def call(*arguments, **options):
                result = real(*arguments, **options)
                if next(steps) == step:
                    raise Killed
                return result

            return call

        with monkeypatch.context() as patch, world.open() as gate:
            for name in ("write_file", "write_notes", "_store", "sync"):
                patch.setattr(signing, name, dying(getattr(signing, name)))
            patch.setattr(signing, "_sign_all", dying(signing._sign_all))  # all but the key's renaming
            try:
                signing.rotate_key(gate, lost=False) if rotates else signing.sign_receipts(gate)
                break
            except Killed:
                pass
        assert kinds(world, "--key", old) == {"landing": 4, "seed": 1}
        assert world.json("verify")["key"] == world.json("key")["id"]
        statements.add(statement_in(line_of(world))["predicate"]["revisionCommit"])  # and it is one line
    assert step > (6 if rotates else 2)
    assert statements == {signed.head()}


def test_a_plain_push_is_signed_with_no_command_and_spoilt_notes_are_restored(signed):
    signed.land({"d": "d"})
    show = ("--git-dir", str(signed.gate), "notes", "--ref=gatekeeper", "show", "main")
    wait_until(lambda: signed.try_git(*show).status == 0)
    signed.cli("key")  # which waits for that signer
    tree = signed.gate_git("rev-parse", f"{RECEIPTS}^{{tree}}")
    signed.git("notes", "--ref=gatekeeper", "add", "-m", "forged")
    signed.refused("reserved-ref", FETCH)
    for spoil in (
        ("update-ref", "-d", RECEIPTS),
        ("notes", "--ref=gatekeeper", "add", "-f", "-m", "x", "main"),
    ):
        signed.gate_git(*spoil)
        signed.cli("status")
        assert signed.gate_git("rev-parse", f"{RECEIPTS}^{{tree}}") == tree


def test_receipts_travel_upstream_beside_a_teammates_and_into_a_backup(signed, tmp_path):
    forge = Forge(signed)
    forge.hook("pre-receive", "#!/bin/sh\n! grep -q refs/notes/\n")
    assert signed.json("upstream", "publish")["receipts"] == "refused"
    forge.hook("pre-receive", "#!/bin/sh\n")
    assert [signed.json("upstream", "publish")["receipts"] for _ in range(2)] == ["published", "up-to-date"]
    forge.git("fetch", "-q", "origin", FETCH)
    assert kinds(signed, cwd=forge.mate) == {"landing": 3, "seed": 1}

    other = World(tmp_path / "other")
    signed.git("clone", "-q", "--template=", str(forge.repo), str(other.checkout))
    other.cli("install", other.gate)
    other.configure(receipts__sign=True, upstream__url=str(forge.repo))
    theirs = land(other, {"theirs": "x"})
    other.cli("upstream", "publish")
    forge.catch_up()
    forge.git("fetch", "-q", "origin", FETCH)
    assert failure(signed, forge.mate) == ("receipt-other-key", theirs)
    signed.cli("upstream", "pull")
    signed.cli("key", "--rotate")
    assert [signed.json("upstream", "publish")["receipts"] for _ in range(2)] == ["published", "up-to-date"]
    forge.git("fetch", "-q", "origin", FETCH.removeprefix("+"))
    assert kinds(signed, cwd=forge.mate) == {"landing": 3, "import": 1, "seed": 1}
    assert kinds(signed, "--key", key_file(other), cwd=forge.mate) == {"landing": 1, "seed": 1}
    assert len(forge.git("notes", "--ref=gatekeeper", "show", "HEAD~2").split("\n")) == 1
    forge.git("config", "--unset", "gatekeeper.key")
    signed.fails("several-keys", "verify", cwd=forge.mate)

    signed.cli("backup", copy := tmp_path / "copy.git")
    restored = signed.json("--gate", copy, "verify", cwd=tmp_path)
    assert (restored["ok"], restored["key"]) == (True, signed.json("key")["id"])
    assert signed.json("--gate", copy, "key", "--rotate")["handed_over"]


def test_a_gate_that_does_not_sign_loads_no_cryptography_and_stores_nothing(world):
    name = approved(world, {"a": "a\n"})
    script = (
        "import sys; from gatekeeper.cli.main import run\n"
        f"assert run(['merge', '{name}']) == run(['why', 'a:1']) == run(['status']) == 0\n"
        "assert not {'securesystemslib', 'cryptography'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=world.checkout, check=True, capture_output=True)
    with Gate(world.gate) as gate:
        assert gate.db.table("landing_grounds").count == 0
    assert Git(str(world.gate)).read_ref(RECEIPTS) is None
    assert not list(world.gate.glob("gatekeeper/receipts*"))
