"""Flags as a user meets them: through real pushes to an installed gate."""

from tests.support.flag_bench import github_token

TESTS = "def test_total():\n    assert total([1, 2]) == 3\n"


def flags_of(world, name):
    return world.json("ticket", "show", name)["revisions"][-1]["flags"]


def test_a_secret_in_history_blocks_the_landing_until_it_is_accepted(world):
    world.commit({"app.py": f"KEY = '{github_token()}'\n"})
    world.commit({"app.py": "KEY = None\n"})
    pushed = world.accepted("HEAD:refs/for/main")
    assert [flag["code"] for flag in flags_of(world, "T-1")] == ["secret"]
    approval = world.try_cli("review", "T-1", "--approve", actor="reviewer")
    refusal = world.refused("flagged", "HEAD:main")
    shown = [
        pushed.text,
        approval.text,
        refusal.text,
        world.cli("ticket", "show", "T-1").text,
        str(world.log()),
    ]
    assert github_token()[4:] not in "".join(shown)
    world.approve("T-1", "--accept=secret")
    world.accepted("HEAD:main")


def test_a_stale_clone_cannot_quietly_undo_a_ticket(world):
    stale = world.commit({"mine.txt": "mine\n"})
    landed = world.land({"test_total.py": TESTS})
    world.git("fetch", "-q", "gate")
    world.start(stale)
    world.git("reset", "-q", "--soft", "gate/main")
    world.commit({})
    world.accepted("HEAD:refs/for/main")
    flags = {flag["code"]: flag["reason"] for flag in flags_of(world, "T-2")}
    assert set(flags) == {"undoes-landed", "tests-weakened"}
    assert landed in flags["undoes-landed"]
    world.try_cli("review", "T-2", "--approve", "--accept=tests-weakened", actor="reviewer")
    world.refused("flagged", "HEAD:main")


def test_an_accepted_flag_survives_a_rebase_but_a_new_one_ends_the_approval(world):
    name = world.ticket({"AGENTS.md": "Be brief\n"})
    own = world.head()
    world.approve(name, "--accept=sensitive-path")
    world.land({"other.txt": "other\n"})
    world.git("cherry-pick", own)
    world.submit(name)
    assert world.blockers(name) == []
    world.commit({".env": "DEBUG=1\n"})
    world.commit({".env": None})
    world.submit(name)
    world.refused("not-approved", "HEAD:main")
