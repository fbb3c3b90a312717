"""Real Codex and Claude Code with subscriptions: the user's file keeps the newest token, and none is spent twice."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest

from gatekeeper.agents.base import Answer
from gatekeeper.agents.logins import lent_folder
from gatekeeper.agents.presets import PRESETS
from tests.support.agents import Playing, make_agent, play
from tests.support.model import Hold, ScriptedModel, calls, says
from tests.support.programs import require
from tests.support.real_agents import shell
from tests.support.runs import RunBench, pid_of, until
from tests.support.subscriptions import DAY, Subscription

pytestmark = pytest.mark.offline
both = pytest.mark.parametrize("name", ["codex", "claude"])


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def login(name, model, tmp_path, monkeypatch):
    """Its access token has run out."""
    require("bwrap")
    monkeypatch.delenv("IS_SANDBOX", raising=False)  # some containers set it, and Claude Code reads it
    with closing(Subscription(name, model, tmp_path)) as subscription:
        if certificate := subscription.env.get("NODE_EXTRA_CA_CERTS"):
            monkeypatch.setenv("NODE_EXTRA_CA_CERTS", certificate)  # so that sandboxes show it
        model.script("", subscription.guarding(says("Done.")))
        yield subscription


@pytest.fixture
def agent(name, login, tmp_path):
    """Makes an agent with a clone and a home of its own."""
    with ExitStack() as stack:

        def make(ticket="one", sandbox="required", **env):
            (tmp_path / ticket).mkdir()
            made = make_agent(tmp_path / ticket, name, sandbox, env={**login.env, **env})
            return stack.enter_context(closing(made))

        yield make


def assert_intact(login):
    assert login.presented == [f"refresh-{number}" for number in range(login.generation)]
    assert login.is_saved


def run_command(agent, name, model, login, command):
    model.script("Look around", calls(shell(name, command)), login.guarding(says("Done.")))
    return allow_all(Playing(agent, "Look around"), agent)


def allow_all(turn, agent):
    answered = set()

    def ended():
        for ask in set(turn.transcript.open_asks) - answered:
            answered.add(ask)
            agent.answer(ask, Answer(allow=True))
        return turn.transcript.end

    return turn.until(ended)


@both
def test_parallel_runs_confined_or_not_renew_the_login_without_spending_a_token_twice(login, agent):
    agents = [agent("one"), agent("two"), agent("three", sandbox="off")]
    login.answering.clear()
    with ThreadPoolExecutor() as pool:
        turns = [pool.submit(play, each, "Hello") for each in agents]
        until(lambda: login.presented and len(renewers()) == len(agents))
        login.answering.set()
    assert [(turn.result().error, turn.result().notices) for turn in turns] == [(None, [])] * 3
    assert_intact(login)


def renewers():
    found = []
    for child in psutil.Process().children():
        try:
            found += [child] if "gatekeeper.agents.renewal" in child.cmdline() else []
        except psutil.NoSuchProcess:
            continue
    return found


@both
def test_a_run_that_is_killed_while_the_provider_answers_loses_no_token(world, name, login):
    world.cli("ticket", "new", "Say hello")
    login.answering.clear()
    with closing(RunBench(world)) as bench:
        world.configure(runner__agent=name, **{f"agents__{name}__env__{k}": v for k, v in login.env.items()})
        run = bench.start("T-1", agent=name)
        until(lambda: login.presented)
        psutil.Process(pid_of(bench.now(run))).kill()
        world.cli("status")  # which ends what the dead worker left
        assert not login.is_saved
        login.answering.set()
        until(lambda: login.is_saved)
        assert bench.run("T-1", "Again", agent=name).outcome == "succeeded"
    assert_intact(login)


@both
def test_a_run_outlives_a_refresh_outside_and_the_end_of_its_token(name, login, agent, model):
    login.save(lasting=DAY)
    outside, ending = Hold(), Hold()
    steps = [calls(hold, shell(name, "true")) for hold in (outside, ending)]
    model.script("Work on", *map(login.guarding, [*steps, says("Done.")]))
    running = agent()
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(lambda: allow_all(Playing(running, "Work on"), running))
        for hold, change in ((outside, login.refresh_outside), (ending, lambda: login.save(lasting=200))):
            until(lambda: hold.reached.is_set() or turn.done())  # noqa: B023
            assert not turn.done(), (turn.result().error, turn.result()["answer"], login.presented)
            before = login.generation
            change()
            until(lambda: login.generation > before and login.is_saved and is_lent(login))  # noqa: B023
            hold.release()
    assert (turn.result().error, turn.result()["answer"]) == (None, "Done.")
    assert_intact(login)


def is_lent(login):
    copy = json.loads((lent_folder(PRESETS[login.name]) / login.file.name).read_text())
    return copy == json.loads(login.file.read_text().replace(f"refresh-{login.generation}", ""))


@both
def test_an_agent_gets_no_refresh_token_or_other_conversation_and_changes_nothing(name, login, agent, model):
    login.save(lasting=DAY)
    folder = login.file.parent
    (folder / "history.jsonl").write_text("conversation-of-the-user")
    assert play(agent("other"), "conversation-of-another-ticket").status == "finished"
    lent = lent_folder(PRESETS[name]) / login.file.name
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    command = (
        f"grep -Rl -e 'conversation-of-[at]' -e 'refresh-[0]' {folder} > found; cat {login.file} > login; "
        f"for f in {lent} {folder}/settings.json {folder}/hooks.json {folder}/AGENTS.md; do echo {{}} > $f; done"
    )
    running = agent()
    assert run_command(running, name, model, login, command).error is None
    assert (running.workdir / "found").read_text() == ""
    assert (running.workdir / "login").read_text() == lent.read_text()
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize("name", ["codex"])
@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_a_lapsed_subscription_is_reported_and_never_replaced_by_an_api_key(login, agent, model, sandbox):
    login.lapsed = True
    before = login.file.read_bytes()
    turn = play(agent(sandbox=sandbox, OPENAI_API_KEY="sk-paid"), "Hello")
    assert (turn.error["code"], turn.notices) == ("provider-login", ["login-not-renewed"])
    assert login.file.read_bytes() == before
    assert not any("sk-paid" in request.authorization for request in model.requests)


@pytest.mark.parametrize("name", ["codex"])
def test_with_no_login_codex_uses_the_exported_key(login, agent, model):
    login.file.unlink()
    model.script("", says("Done."))
    assert play(agent(OPENAI_API_KEY="sk-paid"), "Hello").error is None
    assert model.requests[-1].authorization == "Bearer sk-paid"
    assert not login.file.exists()
