"""Ports that the gate serves to a sandbox, and the program that starts a listed network."""

import subprocess
import sys
import threading

import httpx
import psutil
import pytest

from gatekeeper.sandbox.confinement import shell_command
from tests.support.hosts import confine, no_outside_settings  # noqa: F401
from tests.support.sandbox import refusal

TALK = "exec 3<>/dev/tcp/127.0.0.1/{} && echo hello >&3 && cat <&3"


@pytest.mark.parametrize("config", [{"mode": "off"}, {"network": "open"}, {"network": "listed"}], ids=str)
def test_a_served_port_answers_every_program_until_it_is_closed(tmp_path, config):
    confinement = confine(tmp_path, **config)
    with confinement.serve(lambda connection: connection.sendall(connection.recv(99).upper())) as port:
        talk = ["bash", "-c", TALK.format(port.number)]
        assert [confinement.run(talk).stdout for _ in range(2)] == [b"HELLO\n"] * 2
    if config.get("network") == "listed":  # elsewhere its number is now anyone's
        assert confinement.run(talk).returncode


def test_a_server_inside_is_reached_even_after_the_agent_has_killed_process_one(tmp_path):
    confinement = confine(tmp_path, network="listed")
    (tmp_path / "work" / "page").write_text("inside")
    script = 'kill -9 1; exec "$0" -u -m http.server --bind 127.0.0.1 8000'
    with confinement.spawn(["sh", "-c", script, sys.executable], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert httpx.get(f"http://127.0.0.1:{confinement.reach(8000)}/page", trust_env=False).text == "inside"


def test_a_program_starts_and_ends_as_it_does_on_an_open_network_and_leaves_nothing_open(
    tmp_path, monkeypatch
):
    for name in ("LANG", "LC_ALL", "LC_CTYPE"):
        monkeypatch.delenv(name, raising=False)
    listed, open_ = confine(tmp_path, network="listed"), confine(tmp_path)
    (tmp_path / "work" / "bare").write_text("echo no first line")
    (tmp_path / "work" / "bare").chmod(0o755)
    state = 'grep SigIgn /proc/self/status; ls /proc/self/fd; echo "[$LC_CTYPE]"; (sleep 0 &); exit 7'
    listed.run(["true"])
    before = set(threading.enumerate()), psutil.Process().num_fds()
    for argv in (shell_command(state), shell_command("kill -9 $$"), ["./bare"]):
        ours, theirs = listed.run(argv), open_.run(argv)
        assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, b"")
    for thread in set(threading.enumerate()) - before[0]:
        thread.join()
    assert psutil.Process().num_fds() <= before[1]


def test_a_listed_network_is_never_quietly_open(tmp_path, monkeypatch):
    assert refusal(confine, tmp_path, mode="off", network="listed").code == "no-sandbox"
    monkeypatch.setenv("https_proxy", "socks5://127.0.0.1:1")
    assert refusal(confine, tmp_path, network="listed").code == "bad-proxy"
