"""How each real agent's turn is recorded when its provider fails."""

import json
import time
from pathlib import Path

import pytest

from gatekeeper.agents import events
from gatekeeper.agents.acp import codex
from tests.support.agents import play
from tests.support.model import attempts, calls, fails, hangs_up, says
from tests.support.real_agents import agent_env, shell

RESET = int(time.time()) + 7200
PASSING, LASTING = ("provider-error", True), ("provider-error", False)
EVERYWHERE = {
    "busy": (fails(429, "Slow down.", retry_after=0), PASSING),
    "broken": (fails(500, "Our fault.", retry_after=0), PASSING),
    "overloaded": (fails(503, "Overloaded.", retry_after=0, code="server_is_overloaded"), PASSING),
    "wrong": (fails(400, "No such field."), LASTING),
    "expired": (
        fails(401, "OAuth token has expired.", type="authentication_error"),
        ("provider-login", False),
    ),
    "filtered": (says(finish="content_filter"), ("model-declined", False)),
    "filtered late": (says("Well,", finish="content_filter"), ("model-declined", False)),
    "fine": (says("All done."), (None, False)),
}
CUT = (says("Next I will", finish="length"), ("cut-off", False))
DROPPED = (says("Next I", finish=None), PASSING)
UNANSWERED = (hangs_up(), PASSING)


def half_way(agent, model, label, reply, **turn):
    """The provider gives `reply` after a first step that works."""
    prompt = f"Case <{label}> of {agent.spec.name}"
    model.script(prompt, calls(shell(agent.spec.name, "echo half")), reply)
    return play(agent, prompt, **turn)


def check(agent, model, **more):
    """All in one conversation, so that no turn is judged by the one before."""
    cases, found, session = {**more, **EVERYWHERE}, {}, ""
    for label, (reply, _) in cases.items():
        turn = half_way(agent, model, label, reply, session=session)
        found[label], session = (turn.error and turn.error["code"], turn["passing"]), turn.session
        assert (turn["retry_at"], turn.notices) == (None, []), label
    assert found == {label: ending for label, (_, ending) in cases.items()}
    return turn


def reset_after(agent, model, label, reply):
    turn = half_way(agent, model, label, reply)
    assert (turn.error["code"], turn["passing"]) == ("usage-limit", False), turn.error
    return turn["retry_at"]


@pytest.mark.offline
def test_codex(agents, model):
    agent = agents("codex", env=agent_env("codex", model))
    forbidden = (fails(403, "Not in your country."), LASTING)
    last = check(agent, model, cut=CUT, dropped=DROPPED, unanswered=UNANSWERED, forbidden=forbidden)
    assert not last["cost_reported"]

    full = half_way(agent, model, "full", says(finish="context_length_exceeded"))
    assert (full.error["code"], full["passing"]) == LASTING
    assert "--new-session" in full.error["next"]

    window = {"used-percent": "100", "window-minutes": "300", "reset-at": str(RESET)}
    headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    limit = {"status": 429, "message": "Used up.", "type": "usage_limit_reached"}
    assert reset_after(agent, model, "limit", fails(**limit, headers=headers)) == RESET
    for reset in (RESET, RESET + 3 * 86400):
        assert 0 < reset_after(agent, model, reset, fails(**limit, resets_at=reset)) - reset <= 60
    assert reset_after(agent, model, "open-ended", fails(**limit)) is None


@pytest.mark.offline
def test_codex_unconfined_and_without_its_record(agents, model, monkeypatch):
    agent = agents("codex", sandbox="off", env=agent_env("codex", model))
    model.script("Fail now", fails(500, "Our fault."))
    assert play(agent, "Fail now")["passing"]

    monkeypatch.setattr(codex, "wait_for_record", lambda read: None)
    turn = play(agent, "Fail now")
    assert (turn.error["code"], turn["passing"]) == LASTING


@pytest.mark.offline
def test_gemini(agents, model, tmp_path):
    agent = agents("gemini", env=agent_env("gemini", model))
    bad_key = (
        fails(400, "API key expired.", details=[{"reason": "API_KEY_INVALID"}]),
        ("provider-login", False),
    )
    last = check(agent, model, cut=CUT, dropped=DROPPED, unanswered=UNANSWERED, bad_key=bad_key)
    assert not last["cost_reported"]

    google = "type.googleapis.com/google.rpc."
    daily = {"@type": f"{google}QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}
    later = {"@type": f"{google}RetryInfo", "retryDelay": "7200s"}
    before = time.time()
    reset = reset_after(agent, model, "later", fails(429, "Used up.", code=429, details=[later]))
    assert before < reset - 7200 < time.time() + 2
    assert reset_after(agent, model, "daily", fails(429, "Used up.", code=429, details=[daily])) is None
    agent.close()
    assert not list(tmp_path.rglob("*telemetry*"))


@pytest.mark.offline
def test_gemini_unconfined_and_with_the_users_own_telemetry(agents, model, tmp_path):
    agent = agents("gemini", sandbox="off", env=agent_env("gemini", model))
    assert half_way(agent, model, "cut", CUT[0]).error["code"] == "cut-off"
    agent.close()

    settings = Path.home() / ".gemini" / "settings.json"
    own = {"enabled": True, "target": "local", "outfile": str(tmp_path / "own.log")}
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "telemetry": own}))
    turn = half_way(agent, model, "cut", CUT[0])
    assert (turn.status, turn.notices) == ("finished", ["ending-unknown"])
    assert (tmp_path / "own.log").exists()


@pytest.mark.offline
def test_claude(agents, model):
    env = {**agent_env("claude", model), "CLAUDE_CODE_MAX_RETRIES": "0"}
    env["CLAUDE_CODE_OAUTH_TOKEN"] = env.pop("ANTHROPIC_API_KEY")  # only subscriptions have usage limits
    agent = agents("claude", env=env)
    assert check(agent, model, dropped=DROPPED, unanswered=UNANSWERED)["cost_reported"]

    limit = {"status": "rejected", "reset": str(RESET), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    for label in ("limit", "limit again"):
        assert reset_after(agent, model, label, fails(429, "Used up.", headers=headers)) == RESET


def test_claude_says_when_it_waits_to_try_again(agents, model):
    model.script("Claude, wait", attempts(fails(529, "Overloaded.", retry_after=0), says("At last.")))
    turn = play(agents("claude", env=agent_env("claude", model)), "Claude, wait")
    assert (turn["answer"], [wait.attempt for wait in turn.of(events.Waiting)]) == ("At last.", [1])


def test_opencode(agents, model):
    agent = agents("opencode", env=agent_env("opencode", model))
    looping = (DROPPED[0], ("agent-looping", True))
    assert check(agent, model, cut=CUT, dropped=looping)["cost_reported"]

    named = fails(429, "Used up.", retry_after=0, type="usage_limit_reached", resets_at=RESET)
    assert reset_after(agent, model, "named", named) == RESET
    before = time.time()
    turn = half_way(agent, model, "limit", fails(429, "Used up.", retry_after=7200))
    assert turn.error["code"] == "usage-limit"
    assert before < turn["retry_at"] - 7200 < time.time()

    model.script("After the reset", says("Back."))
    assert play(agent, "After the reset", session=turn.session)["answer"] == "Back."
    assert "Case <limit>" in model.requests_for("After the reset")[0].text
