"""Signals that come from a run, and not from its commits."""

from gatekeeper.store.revisions import get_revision, list_signals


def test_what_the_agent_admits_and_leaves_ignored_stays_with_its_work(bench, world):
    world.land({".gitignore": "lib/\n"})
    name = bench.ticket()
    bench.run(name, "mkdir lib; echo a > lib/api.js; echo b > b.txt; echo I could not finish this.")
    world.land({"other.txt": "other\n"})
    world.cli("ticket", "update", name)
    with world.open() as gate:
        for number in (1, 2):
            signals = list_signals(gate, get_revision(gate, int(name[2:]), number))
            found = [(signal["code"], signal["path"]) for signal in signals]
            assert found == [("unfinished", None), ("ignored-work", "lib/api.js")]
