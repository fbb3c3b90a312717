"""What is known against some work must not be lost, and let it land, just because it has a new revision."""

import pytest

from gatekeeper.store.revisions import add_signal, get_revision
from tests.support.workflow import add_agent

AGENT = """
Path('note.md').write_text(f'turn {turn}\\n')
print('I could not finish this. DO NOT MERGE yet.' if turn == 1 else 'Done.')
"""


@pytest.fixture
def admitted(world):
    add_agent(world, "writer", AGENT)
    world.configure(runner__agent="writer", rules__docs__paths=["*.md"], rules__docs__approvals=0)
    world.cli("ticket", "new", "Write a note", "--run")
    assert world.blockers("T-1") == ["not-approved"]
    return world


def check_out(world, number):
    world.git("fetch", "-q", "gate", f"refs/gatekeeper/tickets/T-1/{number}")
    world.git("checkout", "-q", "--detach", "FETCH_HEAD")


def test_an_amend_keeps_the_admission_and_a_new_prompt_ends_it(admitted):
    check_out(admitted, 1)
    admitted.git("commit", "-q", "--amend", "-m", "Better words")
    admitted.submit("T-1")
    admitted.refused("not-approved", "HEAD:main")

    admitted.cli("run-agent", "T-1", "Finish it")
    assert admitted.blockers("T-1") == []


def test_resolving_a_conflict_keeps_the_admission(admitted):
    admitted.land({"note.md": "another\n"})
    admitted.cli("ticket", "update", "T-1", "--run")
    check_out(admitted, 2)
    admitted.refused("not-approved", "HEAD:main")


@pytest.mark.parametrize("code", ["old-tests-fail", "ignored-work"])
def test_an_amend_that_keeps_its_approval_keeps_what_was_learned_later(world, code):
    world.configure(flags__block=[code])
    name = world.ticket({"a.txt": "a\n"})
    world.approve(name)
    with world.open() as gate:
        add_signal(gate, get_revision(gate, 1), code, "Found afterwards.")
    world.git("commit", "-q", "--amend", "-m", "Better words")
    world.submit(name)
    world.refused("flagged", "HEAD:main")

    world.commit({"a.txt": "mended\n"})
    world.submit(name)
    world.approve(name)
    world.accepted("HEAD:main")
