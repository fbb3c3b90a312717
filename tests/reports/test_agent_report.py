from gatekeeper.store.reports import reports_behind
from tests.support.workflow import add_agent

WORK = "Path('app.py').write_text(f'turn = {turn}\\n')\n"


def run_agent(world, script, **settings):
    add_agent(world, "worker", script)
    world.configure(runner__agent="worker", **settings)
    return world.json("ticket", "new", "Count the turns", "--run")


def test_the_last_words_of_a_run_are_stored(world):
    run_agent(world, WORK + "print('I could not finish this.')")
    with world.open() as gate:
        assert [report.text for report in reports_behind(gate, 1)] == ["I could not finish this."]
