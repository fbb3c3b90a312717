import json

import pytest

from gatekeeper.landing import update
from tests.support.workflow import (
    add_agent,
    add_check,
    approved,
    clone_of,
    inbox_entry,
    prompts_to,
    with_line,
)


def newest(world, name):
    return world.json("ticket", "show", name)["revisions"][-1]


def own_commits(world, name):
    """Author, date and message of each commit that main lacks."""
    listing = world.gate_git(
        "log", "--reverse", "--format=%ae %at %s", newest(world, name)["commit"], "^main"
    )
    return listing.split("\n")


def subjects(world, name):
    return [line.split(" ", 2)[2] for line in own_commits(world, name)]


def files(world, name):
    return world.gate_git("ls-tree", "-r", "--name-only", newest(world, name)["commit"]).split("\n")


def in_clone(world, changes, title="Mine", *options):
    name = world.json("ticket", "new", title, *options)["id"]
    world.write(changes, clone_of(world, name))
    world.cli("submit", name)
    return name


def test_a_clean_update_keeps_commits_approvals_and_the_author(world):
    world.configure(review__self_approval=False, merge__strategy="merge")
    name = world.ticket(with_line(5, "mine"), "Première")
    world.commit({}, "An empty one")
    world.commit({"b.txt": "b"}, "Second")
    world.submit(name)
    world.approve(name)
    before, head = own_commits(world, name), world.head()
    world.land(with_line(25, "theirs"))
    add_check(world)

    view = world.json("ticket", "update", name, actor="reviewer")

    assert view["update"]["outcome"] == "updated"
    assert (view["revisions"][-1]["base"], view["revisions"][-1]["author"]) == (world.tip(), "dev")
    assert view["revisions"][-1]["commit"] != head
    assert own_commits(world, name) == before
    assert (view["ready"], view["checks"][0]["status"]) == (True, "passed")
    assert world.json("ticket", "update", name)["update"]["outcome"] == "current"
    world.accepted("refs/remotes/gate/T-1:refs/heads/main")  # a fast-forward needs the commits to match


def test_unsubmitted_work_stays_in_the_clone_and_out_of_the_revision(world):
    name = in_clone(world, {"a.txt": "a"})
    clone = clone_of(world, name)
    world.commit({"committed.txt": "c"}, cwd=clone)
    world.write({"a.txt": "edited", "new.txt": "n"}, clone)
    world.land({"theirs.txt": "t"})

    world.cli("ticket", "update", name)

    assert files(world, name) == ["README.md", "a.txt", "lines.txt", "theirs.txt"]
    held = {path.name: path.read_text() for path in clone.glob("*.txt") if path.name != "lines.txt"}
    assert held == {"a.txt": "edited", "committed.txt": "c", "new.txt": "n", "theirs.txt": "t"}


def test_files_that_only_an_unsubmitted_rule_ignores_survive(world):
    name = in_clone(world, {"a.txt": "a"})
    clone = clone_of(world, name)
    world.write({".gitignore": "data/\n", "data/results.csv": "hours of work"}, clone)
    world.land({"theirs.txt": "t"})

    world.cli("ticket", "update", name)
    world.cli("submit", name)

    assert (clone / "data" / "results.csv").read_text() == "hours of work"
    assert files(world, name) == [".gitignore", "README.md", "a.txt", "lines.txt", "theirs.txt"]


def test_a_ticket_with_no_revision_has_its_clone_updated(world):
    untouched, started = (world.json("ticket", "new", title)["id"] for title in ("Untouched", "Started"))
    world.write({"draft.txt": "d"}, clone_of(world, started))
    world.land({"theirs.txt": "t"})

    assert world.json("ticket", "update", untouched)["update"]["outcome"] == "current"
    assert world.head(clone_of(world, untouched)) == world.tip()
    assert "next: gatekeeper submit T-2" in world.cli("ticket", "update", started).out
    world.cli("submit", started)
    assert files(world, started) == ["README.md", "draft.txt", "lines.txt", "theirs.txt"]


def test_a_conflict_is_left_for_a_person_and_the_reviewer_sees_only_its_resolution(world):
    name = in_clone(world, {**with_line(5, "mine"), "other.txt": "reviewed already"})
    clone = clone_of(world, name)
    world.approve(name)
    world.write({"unsubmitted.txt": "keep me"}, clone)
    world.land({**with_line(5, "theirs"), "brought-in.txt": "x"}, "Their change")

    said = world.fails("conflict", "ticket", "update", name).out
    assert "lines.txt" in said
    assert "T-2  Their change" in said
    assert newest(world, name)["number"] == 1
    assert "<<<<<<< T-1\nmine\n=======\ntheirs\n>>>>>>> main\n" in (clone / "lines.txt").read_text()
    assert (clone / "unsubmitted.txt").read_text() == "keep me"

    world.write({**with_line(5, "both"), "unsubmitted.txt": None}, clone)
    world.try_cli("ticket", "update", name)
    assert "both\n" in (clone / "lines.txt").read_text(), "asking again must not undo the resolution"
    world.cli("submit", name)

    assert world.blockers(name) == ["not-approved"]
    assert newest(world, name)["flags"] == []
    since = world.cli("diff", name, "--since-review", actor="reviewer").out
    assert "+both" in since
    assert "other.txt" not in since
    assert "brought-in.txt" not in since
    world.approve(name, "--merge")


def test_markers_of_an_unfinished_resolution_are_still_reported_after_another_landing(world):
    name = in_clone(world, with_line(5, "mine"))
    world.land(with_line(5, "theirs"))
    world.fails("conflict", "ticket", "update", name)
    world.land({"later.txt": "x"})

    assert json.loads(world.fails("conflict", "ticket", "update", name, "--json").out)["update"][
        "conflicts"
    ] == ["lines.txt"]
    world.write(with_line(5, "both"), clone_of(world, name))
    world.cli("submit", name)
    assert (newest(world, name)["flags"], newest(world, name)["base"]) == ([], world.tip())


def test_the_agent_gets_a_conflict_with_both_tickets_text(world):
    add_agent(
        world, "solver", f"Path('lines.txt').write_text({with_line(5, 'both')['lines.txt']!r})\nprint('Done')"
    )
    world.configure(runner__agent="solver")
    name = world.ticket(with_line(5, "mine"), "Say mine", body="Because it is mine.")
    world.land({"unrelated.txt": "x"}, "Unrelated")
    world.cli("merge", approved(world, with_line(5, "theirs"), "Say theirs", body="Because it is theirs."))

    world.cli("ticket", "update", name, "--run")

    (prompt,) = prompts_to(world, "solver")
    for part in ("- lines.txt", "T-1: Say mine", "it is mine.", "T-3: Say theirs", "it is theirs."):
        assert part in prompt
    assert "Unrelated" not in prompt
    assert world.blockers(name) == ["not-approved"]


@pytest.fixture
def stack(world):
    """T-2 changes a line that T-1 wrote. The checkout is left on T-1's commit."""
    approved(world, {**with_line(5, "lower"), "lower.txt": "l"}, "Lower")
    lower = world.head()
    world.ticket(with_line(5, "upper"), "Upper", on=lower)
    world.start(lower)
    return world


@pytest.mark.parametrize("how", ["squash", "fast-forward"])
def test_a_stacked_ticket_drops_what_has_landed(stack, how):
    stack.cli("merge", "T-1") if how == "squash" else stack.accepted("HEAD:main")
    stack.cli("ticket", "update", "T-2")
    assert (subjects(stack, "T-2"), newest(stack, "T-2")["base"]) == (["Upper"], stack.tip())
    stack.approve("T-2", "--merge")
    assert "upper\n" in stack.show("lines.txt")


def test_a_stacked_ticket_follows_an_amended_one_onto_the_new_tip(stack):
    stack.git("mv", "lower.txt", "amended.txt")
    stack.git("commit", "-q", "--amend", "-m", "Lower, amended")
    stack.submit("T-1")
    stack.land({"theirs.txt": "t"})

    assert "T-1, which it stands on, was updated first" in stack.cli("ticket", "update", "T-2").out

    assert subjects(stack, "T-2") == ["Lower, amended", "Upper"]
    assert files(stack, "T-2") == ["README.md", "amended.txt", "lines.txt", "theirs.txt"]
    for name in ("T-1", "T-2"):
        stack.approve(name)
    stack.cli("merge", "T-1")


def test_a_conflict_lower_in_the_stack_is_resolved_there_first(stack):
    stack.land(with_line(5, "theirs"))
    assert "next: gatekeeper ticket update T-1" in stack.fails("depends-on", "ticket", "update", "T-2").err
    assert newest(stack, "T-2")["number"] == 1


def test_the_work_of_a_closed_ticket_is_dropped(world):
    world.ticket({"rejected.txt": "r"}, "Rejected")
    name = world.ticket({"upper.txt": "u"}, "Upper", on="HEAD")
    world.cli("ticket", "close", "T-1")
    world.cli("ticket", "update", name)
    assert (subjects(world, name), files(world, name)) == (["Upper"], ["README.md", "lines.txt", "upper.txt"])
    assert world.blockers(name) == ["not-approved"]


def test_a_resolution_does_not_bring_a_closed_ticket_back(stack):
    stack.cli("ticket", "close", "T-1")
    stack.fails("conflict", "ticket", "update", "T-2")
    stack.write(with_line(5, "upper"), clone_of(stack, "T-2"))
    stack.cli("submit", "T-2")
    assert (subjects(stack, "T-2"), files(stack, "T-2")) == (["Upper"], ["README.md", "lines.txt"])
    assert stack.blockers("T-2") == ["not-approved"]


def test_a_stack_that_merged_main_in_still_drops_the_lower_ticket(world):
    world.ticket({"rejected.txt": "r"}, "Rejected")
    upper = world.commit({"upper.txt": "u"}, "Upper")
    world.land({"first.txt": "1"})
    world.start(upper)
    world.git("merge", "-q", "--no-edit", world.tip())
    world.accepted("HEAD:refs/for/main")
    world.land({"second.txt": "2"})
    world.cli("ticket", "close", "T-1")

    assert "joined into one" in world.cli("ticket", "update", "T-3").out
    assert files(world, "T-3") == ["README.md", "first.txt", "lines.txt", "second.txt", "upper.txt"]
    assert world.blockers("T-3") == ["not-approved"]


def test_a_conflict_that_a_later_commit_takes_back_is_no_conflict(world):
    name = world.ticket(with_line(5, "tried"))
    world.commit(with_line(25, "kept"))
    world.submit(name)
    world.approve(name)
    world.land(with_line(5, "theirs"))
    assert world.json("ticket", "update", name)["ready"]
    world.cli("merge", name)
    assert world.show("lines.txt").split("\n")[4::20] == ["theirs", "kept"]


def test_a_change_that_has_landed_by_another_ticket_is_empty(world):
    name = world.ticket({"a.txt": "a"}, "Mine")
    world.land({"a.txt": "a"}, "Theirs")
    assert "ticket close T-1" in world.fails("empty", "ticket", "update", name).err


def test_an_update_does_not_bury_a_revision_that_arrives_meanwhile(world, monkeypatch):
    name = world.ticket({"a.txt": "a"})
    first = world.head()
    world.land({"theirs.txt": "t"})
    world.start(first)
    pushed, real = world.commit({"a.txt": "newer"}), update.submit_commit

    def overtaken(*arguments, **options):
        world.submit(name)
        return real(*arguments, **options)

    monkeypatch.setattr(update, "submit_commit", overtaken)
    world.fails("stale-revision", "ticket", "update", name)
    assert newest(world, name)["commit"] == pushed


def test_a_second_update_does_not_overwrite_the_work_that_the_first_saved(world):
    name, clone = world.ticket(with_line(5, "mine")), clone_of(world, "T-1")
    world.land(with_line(5, "theirs"))
    world.fails("conflict", "ticket", "update", name)
    for work in ("first.txt", "second.txt"):
        world.git("merge", "--abort", cwd=clone)
        world.git("reset", "--hard", newest(world, name)["commit"], cwd=clone)
        world.write({work: work}, clone)
        world.fails("conflict", "ticket", "update", name)
    refs = world.gate_git("for-each-ref", "--format=%(refname)", "refs/gatekeeper/saved/T-1").split()
    saved = {path for ref in refs for path in world.gate_git("ls-tree", "--name-only", ref).split()}
    assert {"first.txt", "second.txt"} <= saved


def in_conflict(world):
    name = in_clone(world, {**with_line(5, "mine"), "feature.py": "x\n"})
    world.land(with_line(5, "theirs"))
    assert world.try_cli("ticket", "update", name).status == 1
    return name, clone_of(world, name)


def test_aborting_the_merge_does_not_drop_the_tickets_work(world):
    name, clone = in_conflict(world)
    world.git("merge", "--abort", cwd=clone)
    world.write({"notes.md": "n\n"}, clone)
    world.cli("submit", name)
    assert {"feature.py", "notes.md"} <= set(files(world, name))
    assert "mine" in world.show("lines.txt", newest(world, name)["commit"])


def test_an_agent_starts_from_the_tickets_work_after_an_aborted_merge(world):
    name, clone = in_conflict(world)
    world.git("merge", "--abort", cwd=clone)
    add_agent(world, "writer", "Path('notes.md').write_text(Path('feature.py').read_text())\nprint('Done')")
    world.cli("run-agent", name, "--agent", "writer")
    assert {"feature.py", "notes.md"} <= set(files(world, name))


def test_markers_that_were_left_are_not_ready_for_review_and_go_back_to_the_agent(world):
    name, _ = in_conflict(world)
    world.cli("submit", name)
    entry = inbox_entry(world, name)
    assert (entry["code"], entry["next"]) == ("conflict-markers", f"gatekeeper review {name} --fix")
    both = with_line(5, "mine and theirs")["lines.txt"]
    add_agent(world, "mender", f"Path('lines.txt').write_text({both!r})\nprint('Done')")
    world.configure(runner__agent="mender")
    world.cli("review", name, "--fix")
    assert "- lines.txt" in prompts_to(world, "mender")[0]
    assert "undoes-landed" not in [flag["code"] for flag in newest(world, name)["flags"]]
    assert inbox_entry(world, name)["code"] == "ready-for-review"


def test_the_reviewer_is_told_whose_side_of_a_conflict_is_which(world):
    name, clone = in_conflict(world)
    world.cli("review", name)
    world.cli("review", name, "--comment", "-m", "Fine.")
    world.write(with_line(5, "both"), clone)
    world.cli("submit", name)
    shown = world.cli("diff", name, "--since-review").out
    assert "-<<<<<<< the new base\n-theirs\n-=======\n-mine\n->>>>>>> revision 1\n+both\n" in shown


def test_a_conflict_that_nobody_has_touched_is_no_work(world):
    name, _ = in_conflict(world)
    assert world.json("ticket", "show", name)["warnings"] == []


def stacked_on_a_fast_forward(world, upper_files):
    lower = approved(world, {"debug.txt": "x\n", "lower.txt": "x\n"})
    foot = world.head()
    upper = world.ticket(upper_files, on="HEAD")
    world.approve(upper)
    world.accepted(f"{foot}:refs/heads/main")
    return lower, upper


def update_and_land(world, name):
    tip = world.tip()
    world.obey(world.fails("depends-on", "merge", name).err)
    assert (world.tip(), world.blockers(name)[0]) == (tip, "not-approved")
    world.approve(name, "--merge", *(f"--accept={flag['code']}" for flag in newest(world, name)["flags"]))
    return world.gate_git("ls-tree", "--name-only", "main").split()


def test_what_an_upper_ticket_removes_of_a_landed_one_is_not_left_in(world):
    _, upper = stacked_on_a_fast_forward(world, {"debug.txt": None, "upper.txt": "x\n"})
    assert update_and_land(world, upper) == ["README.md", "lines.txt", "lower.txt", "upper.txt"]


def test_an_upper_ticket_does_not_bring_back_a_lower_one_that_was_reverted(world):
    lower, upper = stacked_on_a_fast_forward(world, {"upper.txt": "x\n"})
    assert world.blockers(upper) == []
    world.land({"debug.txt": None, "lower.txt": None}, f"Revert {lower}")
    assert update_and_land(world, upper) == ["README.md", "lines.txt", "upper.txt"]


def test_work_ported_from_another_protected_branch_stays(world):
    world.configure(protected=["main", "release"])
    world.accepted("HEAD:refs/heads/release")
    approved(world, {"fix.txt": "x\n"}, branch="release")
    world.accepted("HEAD:release")
    name = world.ticket({"notes.txt": "x\n"}, on="HEAD")
    world.land({"other.txt": "x\n"})
    world.cli("ticket", "update", name)
    assert {"fix.txt", "notes.txt", "other.txt"} <= set(files(world, name))


def test_a_resolution_lands_by_a_plain_push(world):
    name, clone = in_conflict(world)
    world.write(with_line(5, "mine and theirs"), clone)
    world.cli("submit", name)
    world.cli("review", name)
    world.approve(name)
    world.accepted(f"gate/{name}:refs/heads/main")
    assert world.tip() == newest(world, name)["commit"]
