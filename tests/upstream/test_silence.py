"""An upstream that takes the call and then says nothing."""

import os
import select
import socket

import pytest

from gatekeeper.core.progress import Progress
from gatekeeper.repo import remote_git


@pytest.mark.parametrize("scheme", ["git", "http"])
def test_a_server_that_never_answers_is_given_up(world, monkeypatch, scheme):
    monkeypatch.setattr(remote_git, "FIRST_WORD_SECONDS", 0.3)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        world.configure(upstream__url=f"{scheme}://127.0.0.1:{server.getsockname()[1]}/app.git")
        assert "No answer" in world.fails("upstream-unreachable", "upstream", "pull").err


def test_a_transfer_that_stalls_is_ended_with_its_helper(tmp_path, monkeypatch):
    monkeypatch.setattr(remote_git, "SILENCE_SECONDS", 0.2)
    os.mkfifo(tmp_path / "held")
    held, meters = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK), []
    said = r"Receiving objects: 4%%\rReceiving objects: 5%%\rTotal 3\n"  # in one write, so one read
    stall = f"alias.stall=!exec 3>held; printf '{said}' >&2; exec sleep 600"
    reply = remote_git.talk(
        ["-C", str(tmp_path), "-c", stall, "stall"], Progress(lambda _, meter: meters.append(meter))
    )
    assert (reply.status, meters) == (1, ["Receiving objects: 5%"])
    assert "No answer" in reply.errors
    assert select.select([held], [], [], 30)[0], "the helper still holds the pipe open"
    os.close(held)
