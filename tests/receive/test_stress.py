"""Many pushes and merges at once."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from gatekeeper.landing.commits import build_landing
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import get_ticket

TICKETS = 10


def test_twenty_racing_pushes_and_merges_land_each_ticket_once(world):
    names = [world.ticket({f"{number}.txt": "x"}) for number in range(TICKETS)]
    for name in names:
        world.approve(name)

    def merge(name):
        done = subprocess.run(
            ["gatekeeper", "merge", name], cwd=world.checkout, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def push_by_hand(name):
        said = ""
        with world.open() as gate:
            while (ticket := get_ticket(gate, name)).state == "open":
                tip = gate.tip("main")
                commit = build_landing(
                    gate, ticket, get_revision(gate, ticket.id), tip, "squash", ("by hand",)
                )
                said += world.push(f"{commit}:refs/heads/main", cwd=world.gate).text
                gate.settle()
        return said

    with ThreadPoolExecutor(2 * TICKETS) as pool:
        jobs = [pool.submit(racer, name) for name in names for racer in (merge, push_by_hand)]
        said = "".join(job.result() for job in jobs)
    # A loser hears that it lost the race. Anything else, such as a locked database, is a fault.
    codes = set(re.findall(r"\[([a-z-]+)\]", said)) - {"rejected"}
    assert codes <= {"non-fast-forward", "empty", "unreviewed"}, said
    assert [entry for entry in world.log() if entry["level"] == "error"] == []
    landed = world.gate_git("log", "--format=%(trailers:key=Ticket,valueonly)", "main").split()
    assert sorted(landed) == sorted(names)
    assert world.json("audit")["branches"][0]["landings"] == TICKETS
    world.gate_git("fsck", "--strict")


def test_racing_pushes_of_the_same_work_open_one_ticket(world):
    world.commit({"a": "a"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: world.accepted("HEAD:refs/for/main"), range(4)))
    (ticket,) = world.json("ticket", "list")
    assert len(world.json("ticket", "show", ticket["id"])["revisions"]) == 1
