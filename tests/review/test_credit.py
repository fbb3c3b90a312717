"""A landing's trailers name the agents whose work is in it."""

from tests.support.workflow import add_agent

SCRIPTS = {
    "first": "Path('a').write_text('first\\n}\\ndebug\\n')",
    "idle": "print('Looks fine')",
    "broken": "sys.exit(1)",
    "second": "Path('b').write_text('second\\n')",
    "rewriter": "Path('a').write_text('rewritten\\n}\\n')",
    "trimmer": "Path('a').write_text('first\\n}\\n')",
    "twin": "Path('a').write_text('first\\n}\\ndebug\\n')",
    "halfway": "Path('c').write_text('half\\n'); sys.exit(1)",
}


def credited(world, *runs):
    world.cli("ticket", "new", "Work")
    for agent, *options in map(str.split, runs):
        add_agent(world, agent, SCRIPTS[agent])
        world.try_cli("run-agent", "T-1", "Go", "--agent", agent, *options)
    flags = world.json("ticket", "show", "T-1")["revisions"][-1]["flags"]
    world.approve("T-1", *(f"--accept={flag['code']}" for flag in flags))
    world.cli("merge", "T-1")
    return world.gate_git("log", "-1", "--format=%(trailers:key=Agent,valueonly)", "main").split()


def test_a_run_that_changed_nothing_earns_nothing_but_unfinished_work_that_stays_does(world):
    assert credited(world, "broken", "first", "idle", "halfway", "trimmer") == ["first", "halfway", "trimmer"]


def test_work_that_was_rewritten_earns_nothing(world):
    assert credited(world, "first", "second", "rewriter") == ["second", "rewriter"]


def test_work_that_was_left_behind_earns_nothing(world):
    assert credited(world, "first", "second", "twin --from-revision 0") == ["twin"]
