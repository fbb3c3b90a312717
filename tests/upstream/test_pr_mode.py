import pytest

from gatekeeper.upstream.links import pull_request_link
from tests.support.forge import active_run
from tests.support.world import LINES


def publish(world, name, *options):
    return world.json("upstream", "publish", name, *options)["branches"][0]


def propose(world, files, **fields):
    name = world.ticket(files, **fields)
    world.approve(name)
    return name, publish(world, name)["head"]


def pull(world):
    return world.json("upstream", "pull")["branches"][0]


def test_the_whole_rule_applies_before_anything_is_sent(world, pr_forge):
    world.configure(checks__tests__run="test ! -e broken")
    before, name = pr_forge.refs(), world.ticket({"broken": "yes\n"}, "Add a greeting!")
    world.fails("not-approved", "upstream", "publish", name)
    world.approve(name)
    world.fails("check-failed", "upstream", "publish", name)
    assert pr_forge.refs() == before

    world.commit({"broken": None, "a.txt": "a\n"})
    world.submit(name)
    world.approve(name)
    theirs = pr_forge.land({"mate.txt": "mate\n"})
    assert publish(world, name)["head"] == "gatekeeper/T-1-add-a-greeting"
    pr_forge.catch_up("gatekeeper/T-1-add-a-greeting")
    assert pr_forge.git("rev-parse", "HEAD^@") == theirs == pr_forge.tip()
    assert pr_forge.git("diff", "--name-only", "HEAD^") == "a.txt"
    assert "Reviewed-by: reviewer" in pr_forge.git("log", "-1")

    pr_forge.land({"later.txt": "later\n"})
    pr_forge.merge_pull_request("gatekeeper/T-1-add-a-greeting")
    assert "already landed upstream" in world.cli("upstream", "publish", name).out
    assert world.json("why", "a.txt:1")["checks"] == [{"name": "tests", "status": "passed", "waiver": None}]


def test_publishing_again_replaces_only_our_own_commit(world, pr_forge):
    pr_forge.hook("post-receive", "#!/bin/sh\necho '  https://forge.example/our-team/app/pull/new/branch'\n")
    address = "https://our-team@forge.example/our-team/app.git"
    world.git("config", "--global", f"url.{pr_forge.repo}.insteadOf", address)
    world.configure(upstream__url=address)
    name, head = propose(world, {"a.txt": "a\n"})
    first = pr_forge.tip(head)
    assert "already upstream" in publish(world, name)["message"]
    world.commit({"a.txt": "better\n"})
    world.submit(name)
    world.approve(name)
    assert publish(world, name)["link"] == "https://forge.example/our-team/app/pull/new/branch"
    assert pr_forge.tip(head) != first

    pr_forge.catch_up(head)
    pr_forge.commit({"note.txt": "by a reviewer\n"})
    theirs = pr_forge.push(f"HEAD:refs/heads/{head}")
    assert f"--branch {head}-2" in world.fails("upstream-branch-taken", "upstream", "publish", name).err
    for bad in ("main", "a b", "HEAD", "refs/heads/main"):
        world.fails("bad-branch", "upstream", "publish", name, "--branch", bad)
    publish(world, name, "--branch", f"{head}-2")
    assert pr_forge.tip(head) == theirs != pr_forge.tip(f"{head}-2")


@pytest.mark.parametrize("how", ["merge", "rebase", "squash"])
def test_a_ticket_that_landed_upstream_is_merged_here(world, pr_forge, how):
    world.configure(merge__strategy="merge")
    name = world.ticket({"a.txt": "a\n"})
    world.commit({"lines.txt": LINES.replace("line 1\n", "ours\n")})
    world.submit(name)
    world.approve(name)
    head = publish(world, name)["head"]
    before = pr_forge.land({"lines.txt": LINES.replace("line 30\n", "theirs\n")})
    landed = pr_forge.merge_pull_request(head, how, also={"CHANGES": "by the maintainer\n"})
    pr_forge.land({"later.txt": "later\n"})

    assert pull(world)["landed"] == [name]
    view = world.json("ticket", "show", name)
    assert (view["state"], view["landing"]["commit"], view["approvers"]) == ("merged", landed, ["reviewer"])
    assert world.json("audit")["clean"]
    assert world.json("why", "a.txt:1")["ticket"]["id"] == name
    assert world.json("why", "lines.txt:30", "--branch", "main")["origin"] == "import"
    undo = world.json("revert", name)["revisions"][0]["commit"]
    others = ["CHANGES", "later.txt"] if how == "squash" else ["later.txt"]
    assert world.gate_git("diff", "--name-only", before, undo).split() == others


def test_a_trailer_or_a_discarded_merge_proves_nothing(world, pr_forge):
    name, head = propose(world, {"a.txt": "a\n"})
    pr_forge.catch_up()
    pr_forge.git("merge", "-q", "-s", "ours", "--no-ff", "-m", "Discard", f"origin/{head}")
    pr_forge.push()
    assert pull(world)["landed"] == []
    pr_forge.land({"a.txt": "something else\n"}, f"A change\n\nTicket: {name}")
    assert "does not hold its change" in pull(world)["notes"][0]
    assert world.state(name) == "open"


def test_a_conflict_that_was_resolved_against_the_change_is_no_landing(world, pr_forge):
    name, head = propose(world, {"README.md": "ours\n"})
    pr_forge.land({"README.md": "theirs\n"})
    pr_forge.git("merge", "-q", "-X", "ours", "-m", "Merge pull request", f"origin/{head}")
    pr_forge.push()
    assert (pull(world)["landed"], world.state(name)) == ([], "open")


def test_a_ticket_with_an_active_run_is_marked_by_a_later_pull(world, pr_forge):
    name, head = propose(world, {"a.txt": "a\n"})
    pr_forge.merge_pull_request(head)
    assert "next: gatekeeper upstream pull" in world.fails("not-landed", "revert", name).err
    with active_run(world, 1):
        assert "stays open for now" in pull(world)["notes"][0]
        assert world.state(name) == "open"
    assert pull(world)["landed"] == [name]


def test_newer_work_keeps_a_ticket_open(world, pr_forge):
    name, head = propose(world, {"a.txt": "a\n"})
    world.commit({"b.txt": "b\n"})
    world.submit(name)
    pr_forge.merge_pull_request(head)
    assert f"Revision 1 of {name} landed upstream" in pull(world)["notes"][0]
    assert world.state(name) == "open"


def test_a_landing_is_found_under_a_new_file_name_and_for_a_closed_ticket(world, pr_forge):
    name, head = propose(world, {"lines.txt": LINES.replace("line 1\n", "ours\n")})
    world.cli("ticket", "close", name)
    pr_forge.land({"lines.txt": None, "renamed.txt": LINES})
    pr_forge.merge_pull_request(head)
    assert pull(world)["landed"] == [name]


def test_waiting_and_stacked_tickets_go_on(world, pr_forge):
    first, head = propose(world, {"a.txt": "a\n"})
    stacked = world.ticket({"b.txt": "b\n"}, on=world.head())
    waiting = world.ticket({"c.txt": "c\n"}, after=[first])
    for name in (stacked, waiting):
        world.approve(name)
        world.fails("depends-on", "upstream", "publish", name)
    pr_forge.merge_pull_request(head)
    for name in (stacked, waiting):
        pr_forge.merge_pull_request(publish(world, name)["head"])
    pull(world)
    assert [world.state(name) for name in (first, stacked, waiting)] == ["merged"] * 3


def test_after_a_force_push_the_dropped_commits_never_go_back(world, pr_forge):
    seed = world.tip()
    leak = pr_forge.land({"leak.txt": "oops\n"})
    pull(world)
    pr_forge.push(f"+{seed}:refs/heads/main")
    world.fails("upstream-rewritten", "upstream", "pull")
    world.cli("upstream", "pull", "--rejoin")
    assert pull(world)["outcome"] == "up-to-date"
    pr_forge.land({"mate.txt": "mate\n"})
    name, head = propose(world, {"a.txt": "a\n"})
    pr_forge.merge_pull_request(head, "merge")
    assert leak not in pr_forge.git("rev-list", "HEAD")
    assert pull(world)["landed"] == [name]
    assert world.gate_git("rev-parse", "main^{tree}") == pr_forge.git("rev-parse", "HEAD^{tree}")
    assert world.json("audit")["clean"]


def test_a_rejoin_gives_up_landed_files_only_after_they_were_proposed(world, forge):
    world.land({"README.md": "ours\n"})
    world.configure(upstream__mode="pr")
    forge.land({"README.md": "theirs\n"})
    world.fails("upstream-diverged", "upstream", "pull", "--rejoin")
    world.cli("upstream", "publish")
    assert forge.tip("gatekeeper/main") == world.tip()
    assert "--rejoin" in world.fails("upstream-diverged", "upstream", "pull").err
    world.cli("upstream", "pull", "--rejoin")
    assert world.show("README.md") == "theirs"


GITHUB = "https://github.com/team/app/compare/main...gatekeeper/T-1?expand=1"
GITLAB = "/-/merge_requests/new?merge_request%5Bsource_branch%5D=gatekeeper%2FT-1&merge_request%5Btarget_branch%5D=main"
BITBUCKET = "https://bitbucket.org/team/app/pull-requests/new?source=gatekeeper%2FT-1&dest=main"
DATA_CENTER = (
    "https://bitbucket.example/projects/TEAM/repos/app/pull-requests"
    "?create&sourceBranch=refs%2Fheads%2Fgatekeeper%2FT-1&targetBranch=refs%2Fheads%2Fmain"
)


def test_links():
    links = {
        "git@github.com:team/app.git": GITHUB,
        "git@github.com-work:team/app": GITHUB,
        "ssh://git@ssh.github.com:443/team/app.git": GITHUB,
        "https://me:password@github.com/team/app.git/": GITHUB,
        "git@gitlab.com:team/group/app.git": f"https://gitlab.com/team/group/app{GITLAB}",
        "https://gitlab.example:8443/team/app": f"https://gitlab.example:8443/team/app{GITLAB}",
        "ssh://git@codeberg.org:22/team/app.git": "https://codeberg.org/team/app/compare/main...gatekeeper/T-1",
        "http://git.example:3000/team/app.git": "http://git.example:3000/team/app/compare/main...gatekeeper/T-1",
        "git@bitbucket.org:team/app.git": BITBUCKET,
        "https://me@bitbucket.org/team/app.git": BITBUCKET,
        "https://bitbucket.example/scm/team/app.git": DATA_CENTER,
        "ssh://git@bitbucket.example:7999/team/app.git": DATA_CENTER,
        "/srv/git/app.git": None,
        "file:///srv/git/app.git": None,
        "C:/git/app.git": None,
        "server:app.git": None,
    }
    assert {url: pull_request_link(url, "main", "gatekeeper/T-1") for url in links} == links


def test_a_ticket_does_not_conflict_with_its_own_squashed_revision(world, pr_forge):
    name, head = propose(world, {"a.txt": "one\n"})
    world.commit({"a.txt": "one\ntwo\n"})
    world.submit(name)
    pr_forge.merge_pull_request(head)
    pull(world)
    newest = world.json("ticket", "update", name)["revisions"][-1]
    assert (newest["base"], world.show("a.txt", newest["commit"])) == (world.tip(), "one\ntwo")


def test_a_rule_that_approves_a_proposal_is_named_when_it_has_landed_upstream(world, pr_forge):
    world.configure(rules__text__paths=["*.txt"], rules__text__approvals=0)
    head = publish(world, world.ticket({"a.txt": "a\n"}))["head"]
    pr_forge.catch_up(head)
    assert "Approved-by-rule: text" in pr_forge.git("log", "-1")
    pr_forge.merge_pull_request(head)
    pull(world)
    named = {
        entry["kind"] for entry in world.json("audit", "--ledger") if entry["detail"].get("rules") == ["text"]
    }
    assert named == {"published", "landed-upstream"}
    assert world.json("why", "a.txt:1")["rules"] == ["text"]
