import os
from pathlib import Path

from gatekeeper.clones.workspace import agent_data, snapshot
from gatekeeper.review.tickets import mark_closed
from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.store.tickets import get_ticket


def start(world, files):
    """A ticket with those files in its clone, and some agent data."""
    view = world.json("ticket", "new", "Work")
    world.write(files, cwd=view["clone"])
    with world.open() as gate:
        data = agent_data(gate, get_ticket(gate, view["id"]))
    world.write({"agent/conversation": "x" * 1000}, cwd=data)
    return view["id"], Path(view["clone"]), data


def close(world, name):
    with world.open() as gate:
        mark_closed(gate, get_ticket(gate, name))


def test_finished_tickets_are_freed_and_their_work_is_saved(world):
    merged, merged_clone, merged_data = start(world, {"a.txt": "a\n"})
    world.cli("submit", merged)
    world.approve(merged, "--merge")
    world.commit({"tagged.txt": "an experiment\n"}, cwd=merged_clone)
    world.git("tag", "-a", "-m", "Try", "experiment", cwd=merged_clone)
    world.git("reset", "-q", "--hard", "HEAD~", cwd=merged_clone)
    world.write({"stashed.txt": "stashed\n"}, cwd=merged_clone)
    world.git("stash", "-u", cwd=merged_clone)
    world.write({"left.txt": "left over\n"}, cwd=merged_clone)
    closed, closed_clone, closed_data = start(world, {"b.txt": "never submitted\n"})
    close(world, closed)
    _, open_clone, open_data = start(world, {"c.txt": "c\n"})
    finished, refs = [merged_clone, merged_data, closed_clone, closed_data], world.refs()

    plan = world.json("gc", "--dry-run")
    assert [item["ticket"] for item in plan["freed"] if item["has_work"]] == [merged, closed]
    assert all(path.exists() for path in finished)
    assert world.refs() == refs

    result = world.json("gc")
    assert [item["path"] for item in result["freed"]] == [item["path"] for item in plan["freed"]]
    assert not any(path.exists() for path in finished)
    assert (open_clone / "c.txt").exists()
    assert open_data.exists()
    saved = [ref for item in result["freed"] for ref in item["saved"]]
    assert not [path for path in (world.gate / "refs").rglob("*") if path.is_file()]
    world.gate_git("gc", "-q", "--prune=now")
    kept = world.gate_git("log", "--name-only", "--format=", *saved).split()
    assert {"left.txt", "stashed.txt", "tagged.txt", "b.txt"} <= set(kept)
    assert "Nothing to free" in world.cli("gc").out


def test_what_cannot_be_saved_or_is_in_use_is_kept(world):
    nested, nested_clone, _ = start(world, {"vendor/lib.txt": "lib\n"})
    world.git("init", "-q", cwd=nested_clone / "vendor")
    world.commit({}, cwd=nested_clone / "vendor")
    broken, broken_clone, _ = start(world, {"a.txt": "a\n"})
    (broken_clone / ".git").rename(broken_clone / "was-git")
    used, used_clone, _ = start(world, {})
    stranger = used_clone.with_name("T-99")
    world.write({"notes.txt": "notes\n"}, cwd=stranger)
    for name in (nested, broken, used):
        close(world, name)
    with world.open() as gate:
        Registry(gate.layout).save(Entry(ticket=3, purpose="shell"))

    for options in (("--dry-run",), ()):
        result = world.json("gc", *options)
        assert result["freed"] == []
        assert [item["path"] for item in result["kept"]] == list(
            map(str, (nested_clone, broken_clone, used_clone, stranger))
        )
    assert (nested_clone / "vendor" / "lib.txt").exists()
    assert (broken_clone / "a.txt").exists()


def test_check_directories_stay_while_they_are_of_use(world):
    world.configure(checks__tests__run="true")
    name = world.ticket({"a.txt": "a\n"})
    world.cli("check", name)
    assert world.json("gc")["freed"] == []
    with world.open() as gate, gate.lock("check-directory-1"):
        assert [item["kind"] for item in world.json("gc", "--caches")["kept"]] == ["check-directory"]
    (freed,) = world.json("gc", "--caches")["freed"]
    assert not Path(freed["path"]).exists()
    world.cli("check", name, "--fresh")
    world.approve(name, "--merge")
    assert [item["path"] for item in world.json("gc")["freed"]] == [freed["path"]]


def test_gc_shows_what_takes_the_space_and_expires_only_old_work_of_finished_tickets(world):
    names = []
    for size in (400_000, 10, 10):
        name, clone, _ = start(world, {"work.bin": os.urandom(size)})
        names.append(name)
        with world.open() as gate:
            snapshot(gate, get_ticket(gate, name), f"refs/gatekeeper/saved/{name}/1", "Work")
    old, recent, still_open = names
    big = world.gate_git("rev-parse", f"refs/gatekeeper/saved/{old}/1:work.bin")
    space = {share["kind"]: share for share in world.json("gc", "--dry-run")["space"]}
    assert 400_000 < space["snapshots"]["bytes"] < 450_000
    assert space["clones"]["largest"] == old
    close(world, old)
    close(world, recent)
    world.cli("gc")
    assert world.json("gc", "--expire", "30d")["expired"] == []

    with world.open() as gate, gate.transaction():
        gate.db.execute("UPDATE tickets SET updated_at = '2999-01-01T00:00:00.000Z' WHERE id = 2")
    for file in (world.gate / "objects").rglob("*"):
        os.utime(file, (0, 0))
    refs = set(world.refs().splitlines())
    plan = world.cli("gc", "--expire", "2900-01-01", "--dry-run").text
    assert "Would delete 2 snapshots" in plan
    assert set(world.refs().splitlines()) == refs
    world.obey(plan)
    gone = {line.split()[-1] for line in refs - set(world.refs().splitlines())}
    assert gone == {f"refs/gatekeeper/saved/{old}/{number}" for number in (1, 2)}
    assert world.try_git("cat-file", "-e", big, cwd=world.gate).status == 1
    world.git("fsck", cwd=clone)
    world.cli("submit", still_open)
    world.cli("ticket", "reopen", old)
    world.cli("shell", old, "--", "git", "fsck")
