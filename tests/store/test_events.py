import pytest

from gatekeeper.core.liveness import process_token
from gatekeeper.review.tickets import create_ticket
from gatekeeper.store.events import append_events, last_event_id, read_events, replay_events
from gatekeeper.store.runs import insert_run, unfinished_runs, update_run
from gatekeeper.store.sessions import erase_session, insert_session


@pytest.fixture
def gate(world):
    with world.open() as gate:
        create_ticket(gate, "Talk")
        yield gate


def new_run(gate, root=None):
    session = insert_session(gate, 1, "work", "a", pinned=False)
    return insert_run(
        gate, root=root, ticket=1, session=session, actor="dev", agent="a", process=process_token()
    )


def steps_of(gate, query):
    """SQLite's own count of its work, in hundreds of instructions, which a busy machine does not change."""
    steps = []
    gate.db.conn.set_progress_handler(lambda: steps.append(1), 100)
    query()
    gate.db.conn.set_progress_handler(None, 0)
    return len(steps)


def test_a_cursor_gives_each_event_once_and_is_never_used_again(gate):
    first, other = new_run(gate), new_run(gate)
    caused = new_run(gate, root=first.id)
    for number in range(2500):
        append_events(gate, (first, other, caused)[number % 3], [{"n": number, "text": "\0\udcff世界"}])
    assert [event.data["n"] for event in read_events(gate, 3, root=first.id, limit=3)] == [3, 5, 6]
    assert [event.data["n"] for event in replay_events(gate, other.id, until=2000)] == list(range(1, 2000, 3))
    cursor = last_event_id(gate)
    erase_session(gate, first.session)
    append_events(gate, first, [{"n": "too late"}])
    append_events(gate, other, [{"n": "new"}])
    assert [event.data["n"] for event in read_events(gate, cursor)] == ["new"]
    assert read_events(gate, session=first.session) == []


def test_following_a_run_costs_the_same_however_much_others_have_said(gate):
    quiet = new_run(gate)
    append_events(gate, quiet, [{}] * 5)
    for _ in range(200):
        loud = new_run(gate)
        append_events(gate, loud, [{}] * 200)
        update_run(gate, loud.id, outcome="succeeded", rested=True)
    for by in ({"session": quiet.session}, {"run": quiet.id}, {"root": quiet.id}):
        assert steps_of(gate, lambda by=by: read_events(gate, 2, **by)) < 5
    assert steps_of(gate, lambda: (unfinished_runs(gate), last_event_id(gate))) < 5
