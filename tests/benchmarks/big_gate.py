"""Fills a gate with many tickets quickly, as years of use would: real commits, refs, reviews and landings."""

from gatekeeper.core.claims import claim
from gatekeeper.core.clock import now
from gatekeeper.core.flag_inputs import outdated_flags
from gatekeeper.policy.names import revision_ref
from gatekeeper.store import reviews, revisions, tickets


def fill(world, merged=9800, still_open=200):
    """Tickets 1 to `merged` land one after another on main; the rest are open on its tip, every other approved."""
    with world.open("dev") as gate:
        gate.config.rules()  # loads the stored settings, which the flags' inputs are read from
        start, first = gate.tip("main"), sum(tickets.count_tickets(gate).values()) + 1
        numbers = range(first, first + merged + still_open)
        _import_commits(gate, start, numbers, merged)
        listing = gate.git.text(
            "for-each-ref", "--format=%(refname) %(objectname) %(tree) %(parent)", "refs/gatekeeper/tickets"
        )
        commits = {ref: rest for ref, *rest in (line.split() for line in listing.split("\n"))}
        with gate.transaction():
            for number in numbers:
                _record(gate, number, *commits[revision_ref(number, 1)], landed=number < first + merged)
        gate.git.run("pack-refs", "--all")
    world.git("fetch", "-q", "gate")


def _path(number):
    return f"work/{number % 20}/{number % 400}.txt"


def _import_commits(gate, start, numbers, merged):
    stream, parent = [], start
    for position, number in enumerate(numbers):
        message, content = f"Ticket {number}\n", f"work of ticket {number}\n"
        stream.append(
            f"commit {revision_ref(number, 1)}\nmark :{number}\n"
            f"committer Dev <dev@example.com> {1_600_000_000 + number} +0000\n"
            f"data {len(message)}\n{message}from {parent}\n"
            f"M 100644 inline {_path(number)}\ndata {len(content)}\n{content}\n"
        )
        if position < merged:
            parent = f":{number}"
    stream.append(f"reset refs/heads/main\nfrom {parent}\n\n")
    gate.git.run("fast-import", "--quiet", data="".join(stream).encode())


def _record(gate, number, sha, tree, base, *, landed):
    tickets.insert_ticket(gate, title=f"Ticket {number}", body="", branch="main", paths=())
    columns = {"sha": sha, "tree": tree, "base": base, "author": "dev", "message": ""}
    revision = revisions.insert_revision(gate, number, [sha], [_path(number).encode()], **columns)
    if not landed:  # as submitting does. Otherwise the first look at each would examine it
        revisions.replace_flags(gate, revision, outdated_flags(gate.db.conn, revision.id), [])
    if landed or number % 2:
        reviews.insert_review(gate, revision, "approve", "")
        gate.record("review", number, action="approve", revision=1, commit=sha, subject="dev")
    if landed:
        step = {"branch": "main", "old": base, "new": sha}
        claim(
            gate.db.conn,
            kind="fast-forward",
            actor="dev",
            process="0",
            ticket=number,
            revision=revision.id,
            **step,
        )
        gate.db.execute("UPDATE landings SET state = 'landed' WHERE state = 'claimed'")
        gate.db.execute("UPDATE tickets SET state = 'merged', updated_at = ? WHERE id = ?", [now(), number])
        gate.record("landing", number, how="fast-forward", revision=1, approvers=["dev"], **step)
