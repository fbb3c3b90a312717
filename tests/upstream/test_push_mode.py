import pytest

from tests.support.forge import active_run


def open_tickets(world):
    with world.open() as gate:
        return [f"T-{number}" for (number,) in gate.db.execute("SELECT id FROM tickets WHERE state = 'open'")]


def diverge(world, forge, ours, theirs):
    world.land(ours)
    commit = forge.land(theirs)
    world.fails("upstream-diverged", "upstream", "publish")
    assert forge.tip() == commit
    return commit


def land_and_publish(world, forge, name):
    theirs = forge.tip()
    flags = world.json("ticket", "show", name)["revisions"][-1]["flags"]
    world.approve(name, "--merge", *(f"--accept={flag['code']}" for flag in flags))
    world.cli("upstream", "publish")
    assert forge.tip() == world.tip()
    world.gate_git("merge-base", "--is-ancestor", theirs, "main")
    assert world.json("audit")["clean"]
    assert open_tickets(world) == []


def test_publish_fast_forwards_and_sends_tags_only_when_asked(world, forge):
    name = world.land({"a.txt": "a\n"})
    world.accepted("HEAD:refs/tags/v1", "HEAD:refs/heads/free")
    world.git("config", "--global", "push.followTags", "true")
    assert "Published 1 commit" in world.cli("upstream", "publish", name).out
    assert forge.refs() == {"refs/heads/main": world.tip()}
    assert world.json("upstream", "publish", "--tags")["tags"] == ["v1"]
    assert forge.refs()["refs/tags/v1"] == world.tip()
    theirs = forge.land({"b.txt": "b\n"})
    assert "next: gatekeeper upstream pull" in world.cli("upstream", "publish").out
    assert forge.tip() == theirs


def test_unlanded_and_unexplained_work_is_not_published(world, forge):
    before, name = forge.refs(), world.ticket({"a.txt": "a\n"})
    world.fails("push-mode", "upstream", "publish", name)
    world.gate_git("update-ref", "refs/heads/main", world.head())
    world.fails("unexplained-move", "upstream", "publish")
    assert forge.refs() == before


def test_a_protected_upstream_refuses_and_pr_mode_takes_over(world, forge):
    forge.protect()
    world.land({"a.txt": "a\n"})
    assert "main takes only pull requests" in world.fails("upstream-refused", "upstream", "publish").err
    world.configure(upstream__mode="pr")
    name = world.ticket({"b.txt": "b\n"})
    world.approve(name)
    world.fails("upstream-diverged", "upstream", "publish", name)
    world.cli("upstream", "publish")
    theirs = forge.merge_pull_request("gatekeeper/main")
    head = world.json("upstream", "publish", name)["branches"][0]["head"]
    forge.catch_up(head)
    assert forge.git("rev-parse", "HEAD^@") == theirs


def test_a_divergence_is_one_ticket_that_lands_as_a_merge(world, forge):
    diverge(world, forge, {"ours.txt": "ours\n"}, {"mate.txt": "mate\n"})
    world.fails("upstream-diverged", "upstream", "pull")
    assert len(world.json("ticket", "show", "T-2")["revisions"]) == 1
    world.cli("ticket", "close", "T-2")
    forge.land({"more.txt": "more\n"})
    world.fails("upstream-diverged", "upstream", "publish")
    assert open_tickets(world) == ["T-2"]
    land_and_publish(world, forge, "T-2")
    assert [world.show(name) for name in ("ours.txt", "mate.txt", "more.txt")] == ["ours", "mate", "more"]


@pytest.mark.parametrize("resolution", ["both\n", "ours\n"])
def test_a_conflicting_divergence_lands_once_resolved(world, forge, resolution):
    diverge(world, forge, {"README.md": "ours\n"}, {"README.md": "theirs\n"})
    assert "conflict" in world.blockers("T-2")
    world.try_cli("ticket", "update", "T-2")
    world.write({"README.md": resolution}, cwd=world.json("ticket", "show", "T-2")["clone"])
    world.cli("submit", "T-2")
    if resolution == "both\n":  # upstream moves on, and the resolution is kept
        forge.land({"more.txt": "more\n"})
        world.fails("upstream-diverged", "upstream", "pull")
    land_and_publish(world, forge, "T-2")
    assert world.show("README.md") == resolution.strip()


def test_the_same_fix_on_both_sides_still_joins(world, forge):
    diverge(world, forge, {"fix.txt": "fix\n"}, {"fix.txt": "fix\n"})
    land_and_publish(world, forge, "T-2")


def test_upstreams_commits_cannot_be_squashed_or_rebased_away(world, forge):
    diverge(world, forge, {"ours.txt": "ours\n"}, {"mate.txt": "mate\n"})
    world.approve("T-2")
    world.start()
    world.commit({"mate.txt": "mate\n"}, "Squash\n\nTicket: T-2")
    world.refused("drops-upstream", "HEAD:main")
    world.submit("T-2")
    world.fails("drops-upstream", "merge", "T-2")
    world.fails("upstream-diverged", "upstream", "pull")
    land_and_publish(world, forge, "T-2")


def test_the_ticket_closes_when_someone_else_ends_the_divergence(world, forge):
    diverge(world, forge, {"ours.txt": "ours\n"}, {"mate.txt": "mate\n"})
    forge.git("pull", "-q", "--no-rebase", str(world.gate), "main")
    theirs = forge.push()
    world.cli("upstream", "pull")
    assert (world.tip(), world.state("T-2")) == (theirs, "closed")


def test_a_teammate_who_pushes_first_is_not_overwritten(world, forge):
    world.land({"ours.txt": "ours\n"})
    forge.commit({"mate.txt": "mate\n"})
    theirs = forge.push("HEAD:refs/heads/waiting")
    forge.hook("update", f"#!/bin/sh\ngit update-ref refs/heads/main {theirs}\n")
    world.fails("upstream-diverged", "upstream", "publish")
    assert forge.tip() == theirs


def test_a_landing_on_top_of_a_stray_commit_does_not_carry_it_upstream(world, forge):
    before = forge.refs()
    stray = world.commit({"stray.txt": "unreviewed\n"})
    world.accepted("HEAD:refs/heads/free")
    world.gate_git("update-ref", "refs/heads/main", stray)
    world.land({"a.txt": "a\n"})
    world.fails("unexplained-move", "upstream", "publish")
    assert forge.refs() == before
    world.cli("audit", "--acknowledge", stray, "-m", "I read it")
    world.cli("upstream", "publish")
    assert forge.tip() == world.tip()


def test_a_force_push_is_noticed_although_the_join_could_not_be_redone(world, forge):
    seed = world.tip()
    diverge(world, forge, {"ours.txt": "ours\n"}, {"leak.txt": "oops\n"})
    forge.push(f"+{seed}:refs/heads/main")
    theirs = forge.land({"fixed.txt": "fixed\n"})
    with active_run(world, 2):
        world.fails("upstream-diverged", "upstream", "pull")
    world.approve("T-2", "--merge")
    world.fails("upstream-rewritten", "upstream", "publish")
    assert forge.tip() == theirs


def test_a_refused_tag_does_not_hide_what_was_published(world, forge):
    forge.hook("update", '#!/bin/sh\ntest "$1" != refs/tags/v2\n')
    world.land({"a.txt": "a\n"})
    world.accepted("HEAD:refs/tags/v1", "HEAD:refs/tags/v2")
    result = world.fails("upstream-refused", "upstream", "publish", "--tags")
    assert "Published 1 commit" in result.out
    assert "New tags: v1\n" in result.out
    assert "refused tag v2" in result.err


def test_one_name_for_two_branches_replaces_neither(world, forge):
    world.configure(protected=["main", "stable"])
    world.land({"a.txt": "a\n"})
    world.accepted("HEAD:refs/heads/stable")
    forge.push("HEAD:refs/heads/stable")
    world.land({"b.txt": "b\n"})
    world.configure(upstream__mode="pr")
    world.cli("upstream", "publish", "--branch", "ours")
    assert (forge.tip("ours"), forge.tip("ours-stable")) == (world.tip(), world.tip("stable"))


@pytest.mark.parametrize("resolution", ["both\n", "theirs\n"])
def test_a_pull_leaves_a_resolution_in_progress_alone(world, forge, resolution):
    diverge(world, forge, {"README.md": "ours\n"}, {"README.md": "theirs\n"})
    world.try_cli("ticket", "update", "T-2")
    world.write({"README.md": resolution}, cwd=world.json("ticket", "show", "T-2")["clone"])
    forge.land({"more.txt": "more\n"})
    assert "Land T-2 first" in world.fails("upstream-diverged", "upstream", "pull").text
    world.cli("submit", "T-2")
    world.fails("upstream-diverged", "upstream", "pull")
    land_and_publish(world, forge, "T-2")
    assert (world.show("README.md"), world.show("more.txt")) == (resolution.strip(), "more")
