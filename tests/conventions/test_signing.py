import os
import pty
import select
import subprocess
import sys
import tempfile

import pytest

from gatekeeper.repo import signing
from tests.support.installs import codes, script
from tests.support.programs import require
from tests.support.runs import PATIENCE, until

PASSPHRASE = "open sesame"


@pytest.fixture(autouse=True)
def nobody_else(monkeypatch):
    """Neither the real user's key agents nor their terminal."""
    for name in ("SSH_AUTH_SOCK", "SSH_ASKPASS", "GNUPGHOME", "GPG_TTY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(signing, "_has_terminal", lambda: False)


def use_ssh_key(world, passphrase=""):
    """Set in the checkout alone, and by a relative path."""
    key = world.root / "my key"
    subprocess.run([require("ssh-keygen"), "-q", "-t", "ed25519", "-N", passphrase, "-f", key], check=True)
    (world.root / "signers").write_text("dev@example.com " + (world.root / "my key.pub").read_text())
    world.git("config", "gpg.format", "ssh")
    world.git("config", "user.signingKey", "../my key")
    world.git("config", "--global", "gpg.ssh.allowedSignersFile", str(world.root / "signers"))


def signature(world, commit="main"):
    return world.gate_git("log", "-1", "--format=%G?", commit)


def warnings(world):
    return codes(world.json("doctor")["warnings"])


def ready(world, name):
    ticket = world.ticket({name: name})
    world.approve(ticket)
    return ticket


def fails_in_the_background(world, name):
    before = world.tip()
    world.cli("merge", name, "--when-ready")
    until(lambda: "sign-failed" in world.cli("status", "--json").out)
    assert world.tip() == before


def test_landings_and_proposals_are_signed_by_ssh_and_doctor_says_when_they_are_not(world, request):
    first, second = ready(world, "a"), ready(world, "b")
    use_ssh_key(world)
    assert "unsigned" not in warnings(world)
    world.git("config", "commit.gpgSign", "true")
    assert "unsigned" in warnings(world)
    world.cli("merge", first)
    assert signature(world) == "N"

    world.configure(merge__sign=True)
    assert not {"unsigned", "sign-failed"} & set(warnings(world))
    world.cli("merge", second)
    assert signature(world) == "G"

    third = ready(world, "c")
    forge = request.getfixturevalue("pr_forge")
    head = world.json("upstream", "publish", third)["branches"][0]["head"]
    assert signature(world, forge.tip(head)) == "G"


def test_a_locked_ssh_key_is_asked_for_only_at_a_terminal(world, monkeypatch):
    name = ready(world, "a")
    use_ssh_key(world, PASSPHRASE)
    world.configure(merge__sign=True)
    asked = world.root / "asked"
    with monkeypatch.context() as desktop:
        desktop.setenv("SSH_ASKPASS", str(script(world.root / "askpass", f"touch '{asked}'")))
        desktop.setenv("SSH_ASKPASS_REQUIRE", "force")
        assert "sign-failed" in warnings(world)
        assert "ssh-add" in world.fails("sign-failed", "merge", name).text
        fails_in_the_background(world, name)
    assert not asked.exists()

    ours, theirs = pty.openpty()
    own_terminal = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", own_terminal, "gatekeeper", "merge", name]
    with subprocess.Popen(command, cwd=world.checkout, stdin=theirs) as merge, open(ours, "r+b", 0) as screen:
        shown = b""
        while b"passphrase" not in shown:
            assert select.select([screen], [], [], PATIENCE)[0], shown
            shown += screen.read(4096)
        screen.write(PASSPHRASE.encode() + b"\n")
        assert merge.wait(PATIENCE) == 0
    os.close(theirs)
    assert signature(world) == "G"


def test_gpg_signs_once_its_key_is_unlocked_and_never_opens_pinentry(world, monkeypatch):
    name, asked = ready(world, "a"), world.root / "asked"
    pinentry = script(world.root / "pinentry", f"touch '{asked}'")
    gpg = [require("gpg"), "--batch", "--pinentry-mode=loopback", f"--passphrase={PASSPHRASE}"]
    with tempfile.TemporaryDirectory() as keys:  # short, since it holds a socket
        monkeypatch.setenv("GNUPGHOME", keys)
        world.write({"gpg-agent.conf": f"pinentry-program {pinentry}\ns2k-count 65536\n"}, cwd=keys)
        try:
            subprocess.run([*gpg, "--quick-gen-key", "Dev <dev@example.com>", "ed25519"], check=True)
            subprocess.run(["gpgconf", "--reload", "gpg-agent"], check=True)
            world.configure(merge__sign=True)
            before = world.tip()
            assert "gpg --clearsign" in world.fails("sign-failed", "merge", name).text
            assert (world.tip(), asked.exists()) == (before, False)
            subprocess.run([*gpg, "--clearsign"], input=b"", check=True)
            world.cli("merge", name)
            assert signature(world) == "G"
        finally:
            subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


def test_a_signer_that_waits_for_a_person_is_given_up(world, monkeypatch):
    name, before = ready(world, "a"), world.tip()
    use_ssh_key(world)
    world.git("config", "gpg.ssh.program", str(script(world.root / "hardware-key", "exec sleep 600")))
    world.configure(merge__sign=True)
    monkeypatch.setattr(signing, "UNATTENDED_SECONDS", 0.5)
    assert "No answer" in world.fails("sign-failed", "merge", name).text
    assert (world.tip(), world.blockers(name)) == (before, [])
