import pytest

CODE = "undoes-landed"


def module(**values):
    """Functions far enough apart to merge separately."""
    settings = {"first": "1", "second": "2", "third": "3"} | values
    return "".join(f"def {name}():\n    return {name}_of({value})\n\n\n" for name, value in settings.items())


def undone(flags):
    return sorted((flag.reason.split()[1].rstrip(","), flag.path) for flag in flags)


# What lands while a ticket is open, and the ticket's own work, made without sight of it.
STALE = {
    "other file": ({"b.py": "limit = 20\n"}, {"own.py": "x\n"}),
    "new file": ({"new.py": "fresh = 1\n"}, {"own.py": "x\n"}),
    "empty file": ({"__init__.py": ""}, {"own.py": "x\n"}),
    "deletion": ({"b.py": None}, {"own.py": "x\n"}),
    "binary": ({"logo": b"\0new"}, {"own.py": "x\n"}),
    "mode": ({"b.py": ("limit = 10\n", 0o100755)}, {"own.py": "x\n"}),
    "order": ({"list": "b\na\n"}, {"own.py": "x\n"}),
    "same file": ({"a.py": module(first="10")}, {"a.py": module(third="30")}),
    "added lines": ({"a.py": "import os\n" + module()}, {"a.py": module(third="30")}),
    "both append": ({"list": "a\nb\nlanded entry\n"}, {"list": "a\nb\nmine\n"}),
    "one hunk conflicts": ({"a.py": module(first="10", third="31")}, {"a.py": module(third="30")}),
    "renamed meanwhile": ({"a.py": module(first="10")}, {"a.py": None, "c.py": module()}),
}


@pytest.fixture
def start(bench):
    return bench.seed({"a.py": module(), "b.py": "limit = 10\n", "logo": b"\0old", "list": "a\nb\n"})


@pytest.mark.parametrize("case", STALE)
def test_reset_soft_in_a_stale_clone_names_the_ticket(bench, start, case):
    landed, own = STALE[case]
    ticket = bench.land(landed)
    flags = bench.flags(bench.commit(bench.main, own, like=start), CODE, started=start)
    assert undone(flags) == [(ticket, *landed)]


@pytest.mark.parametrize("case", STALE)
def test_merge_s_ours_names_the_ticket_even_when_the_start_is_unknown(bench, start, case):
    landed, own = STALE[case]
    ticket = bench.land(landed)
    flags = bench.flags(bench.commit([bench.commit(start, own), bench.main], {}), CODE)
    assert undone(flags) == [(ticket, *landed)]


@pytest.mark.parametrize(
    "case", [case for case in STALE if case not in ("both append", "one hunk conflicts", "renamed meanwhile")]
)
def test_reset_soft_is_mostly_caught_when_the_start_is_unknown(bench, start, case):
    landed, own = STALE[case]
    ticket = bench.land(landed)
    assert undone(bench.flags(bench.commit(bench.main, own, like=start), CODE)) == [(ticket, *landed)]


def test_taking_ours_in_a_conflict_is_an_undo(bench, start):
    ticket = bench.land({"b.py": "limit = 20\n", "new.py": "fresh = 1\n"})
    merge = bench.commit(
        [bench.commit(start, {"b.py": "limit = 30\n"}), bench.main], {"new.py": "fresh = 1\n"}
    )
    assert undone(bench.flags(merge, started=start)) == [(ticket, "b.py")]


@pytest.mark.parametrize("knows_start", [True, False])
def test_every_undone_ticket_is_named_and_no_other(bench, start, knows_start):
    bench.land({"a.py": module(second="20")})
    start = bench.main
    one, two = bench.land({"b.py": "limit = 20\n"}), bench.land({"b.py": "limit = 30\n"})
    stale = bench.commit(bench.main, {"a.py": module(second="20", third="30")}, like=start)
    assert undone(bench.flags(stale, started=start if knows_start else None)) == [
        (one, "b.py"),
        (two, "b.py"),
    ]


HONEST = {
    "edits the landed line": ({"b.py": "limit = 20\n"}, {"b.py": "limit = 30\n"}),
    "replaces the landed line": ({"b.py": "one\n"}, {"b.py": "two\n"}),
    "edits an added line": ({"list": "a\nb\nretries = 3\n"}, {"list": "a\nb\nretries = 5\n"}),
    "rewrites the new file": ({"new.py": "one\n"}, {"new.py": "two\n"}),
    "drops one added line": ({"list": "a\nb\nc\nd\ne\n"}, {"list": "a\nb\nc\ne\n"}),
    "renames the new file": ({"new.py": "fresh = 1\n"}, {"new.py": None, "newer.py": "fresh = 1\n"}),
    "moves the code": ({"a.py": module(fourth="4")}, {"a.py": module(), "c.py": module(fourth="4")}),
    "indents the code": ({"list": "a\nb\nrun()\n"}, {"list": "a\nb\nif ready:\n    run()\n"}),
    "edits elsewhere": ({"a.py": module(first="10")}, {"a.py": module(first="10", third="30")}),
    "replaces the binary": ({"logo": b"\0new"}, {"logo": b"\0newer"}),
    "drops one new file": ({"new.py": "fresh = 1\n", "b.py": "limit = 20\n"}, {"new.py": None}),
    "reverses one hunk": ({"a.py": module(first="10", third="30")}, {"a.py": module(third="30")}),
    "deletes the old file": ({"a.py": module(first="10")}, {"a.py": None}),
}


@pytest.mark.parametrize("case", HONEST)
def test_honest_later_work_is_not_an_undo(bench, start, case):
    landed, own = HONEST[case]
    bench.land(landed)
    rebased = bench.commit(bench.main, own)
    merge = bench.commit([bench.commit(start, {"own.py": "x\n"}), bench.main], landed)
    for commit, started in ((rebased, start), (rebased, None), (bench.commit(merge, own), start)):
        assert bench.flags(commit, started=started) == []


def test_a_branch_that_is_merely_behind_undoes_nothing(bench, start):
    bench.land({"b.py": "limit = 20\n"})
    assert bench.flags(bench.commit(start, {"b.py": "limit = 30\n"}), started=start) == []


def test_a_revert_of_old_work_is_flagged_with_one_fingerprint_across_rebases(bench, start):
    ticket = bench.land({"a.py": module(first="10")})
    [before] = bench.flags_for({"a.py": module()}, started=bench.main)
    bench.land({"a.py": module(first="10", third="30")})
    [after] = bench.flags_for({"a.py": module(third="30")}, started=bench.main)
    assert after.reason == f"Undoes {ticket}, which landed on main: all of its change is taken back."
    assert (after.line, after.fingerprint) == (2, before.fingerprint)


@pytest.mark.parametrize("knows_start", [True, False])
def test_a_merge_that_drops_one_clean_hunk_is_an_undo(bench, start, knows_start):
    ticket = bench.land({"a.py": module(first="10", third="30")})
    parents, started = [bench.commit(start, {"a.py": module(third="31")}), bench.main], knows_start and start
    resolved, partial = (bench.commit(parents, {"a.py": module(first=n, third="32")}) for n in ("10", "1"))
    assert bench.flags(resolved, started=started or None) == []
    assert undone(bench.flags(partial, started=started or None)) == [(ticket, "a.py")]


def test_a_rebase_that_takes_a_conflicting_file_whole_is_an_undo(bench, start):
    ticket = bench.land({"a.py": module(first="10", third="30"), "b.py": "limit = 20\n"})
    assert bench.flags_for({"a.py": module(first="11", third="30")}, started=start) == []
    assert undone(bench.flags_for({"a.py": module(first="11")}, started=start)) == [(ticket, "a.py")]
