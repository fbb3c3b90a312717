"""On a listed network an agent works, is told what was refused, and never has its key."""

import json
from pathlib import Path

import pytest

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.keys import forwarder
from gatekeeper.agents.keys.custody import Custody
from gatekeeper.agents.logins import PLACEHOLDER
from gatekeeper.agents.provisions import Provisions
from gatekeeper.agents.resolve import resolve_agent, sandbox_needs
from gatekeeper.install.network import network_topic
from gatekeeper.sandbox.confinement import shell_command
from tests.support.hosts import Site, certify, confine, no_outside_settings  # noqa: F401
from tests.support.model import ScriptedModel, calls, says
from tests.support.opencode import opencode_config
from tests.support.programs import require
from tests.support.real_agents import NAMES, agent_env, shell, use_agent
from tests.support.sandbox import write

KEY = "sk-real-" + "0f" * 16
VARIABLES = {
    "opencode": "ANTHROPIC_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "codex": "OPENAI_API_KEY",
    "gemini": "GEMINI_API_KEY",
}
OPENCODE = ".config/opencode/opencode.json"
OWN_PROVIDER = f"""model_provider = "own"
model_providers.own = {{base_url = "https://own.example/v1", experimental_bearer_token = "{KEY}"}}
"""
# The pattern does not match itself. The canary shows that the search finds what is there.
SEARCH = """
grep -RahoE --exclude-dir=node_modules --exclude-dir=.venv --exclude-dir=.tools -D skip \\
    'sk-re[a]l-[0-9a-f]+|gatekeeper-ke[e]ps' /proc/[0-9]*/environ /proc/[0-9]*/cmdline ~ /tmp /run . |
    sort -u > found.txt
curl -s https://unlisted.example; curl -s https://unlisted.example; true
"""


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


def save(name, values):
    (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    (Path.home() / name).write_text(values if isinstance(values, str) else json.dumps(values))


def use_real_key(world, name, model, monkeypatch):
    """For the vendor's own provider. It is exported, and also where that agent saves a key."""
    env = agent_env(name, model)
    env.pop(VARIABLES[name], None)
    monkeypatch.setenv(VARIABLES[name], KEY)
    if name == "opencode":
        provider = {"anthropic": {"options": {"baseURL": f"{model.origin}/v1"}, "models": {"m1": {}}}}
        config = opencode_config(model, provider=provider, enabled_providers=["anthropic"])
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config).replace("mock/m1", "anthropic/m1")
        save(".local/share/opencode/auth.json", {"anthropic": {"type": "api", "key": KEY}})
    if name == "codex":
        save(".codex/config.toml", f'model = "gpt-5.5"\nopenai_base_url = "{model.origin}/v1"\n')
    if name == "claude":
        save(".claude/settings.json", {"env": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.origin}})
    save(".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": KEY})
    save(".gemini/.env", f"GEMINI_API_KEY={KEY}\n")
    world.configure(
        runner__agent=name, **{f"agents__{name}__env__{key}": value for key, value in env.items()}
    )


@pytest.mark.offline
@pytest.mark.parametrize("name", NAMES)
def test_a_real_agent_works_and_its_key_is_in_no_file_variable_or_process(world, model, monkeypatch, name):
    require("bwrap")
    require("curl")
    use_real_key(world, name, model, monkeypatch)
    world.configure(sandbox__network="listed", runner__permissions="allow")
    model.script("Look around", calls(shell(name, SEARCH)), says("Looked."))
    world.cli("ticket", "new", "Look around")

    run = world.json("run-agent", "T-1")["run"]

    assert (run["answer"], run["confined"]) == ("Looked.", True)
    assert world.show("found.txt", at="refs/gatekeeper/tickets/T-1/1") == "gatekeeper-keeps"
    assert {request.key or request.authorization.split()[-1] for request in model.requests} == {KEY}
    assert [(each["code"], each["message"].split()[-1]) for each in run["notices"]] == [
        ("host-refused", "unlisted.example")
    ]
    assert network_topic(world_config(world), str(world.checkout)).status == "ok"


def world_config(world):
    with world.open() as gate:
        return gate.config


@pytest.mark.offline
def test_a_refused_provider_is_not_taken_for_a_bad_login(world, model):
    """Claude Code calls any 403 a failed login, which would pause the queue."""
    use_agent(world, "claude", model)
    world.land({".claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "http://unlisted.example"}}'})
    world.configure(sandbox__network="listed")
    ticket = world.json("ticket", "new", "Anything")["id"]

    said = world.fails("host-refused", "run-agent", ticket).text

    assert "config add sandbox.allow unlisted.example" in said
    assert (model.requests, world.json("queue")["paused"]) == ([], None)


def test_the_key_goes_only_to_its_provider_and_only_with_requests_for_a_model(tmp_path, monkeypatch):
    require("curl")
    write(tmp_path, {"site/v1/models/index.html": "", "site/v1/files": "private"})
    tls, certificate = certify(tmp_path, "localhost")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(certificate))
    monkeypatch.setattr(forwarder, "_trust", forwarder._trust.__wrapped__)
    with Site(tmp_path / "site", tls=tls) as provider:
        confinement = confine(tmp_path, network="listed")
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"https://localhost:{provider.port}/v1"}
        inside = Provisions(
            AgentSpec(name="own", kind="command", command=("sh",)), confinement, confinement.registry.log
        ).prepare(env)
        assert KEY not in str(inside)

        def ask(words):
            headers = '-H "Authorization: Bearer $OPENAI_API_KEY" -H "X-Echo: $OPENAI_API_KEY"'
            line = f"curl -s --path-as-is -o /dev/null -w '%{{http_code}}' {headers} $OPENAI_BASE_URL/{words}"
            return int(confinement.run(shell_command(line), inside).stdout)

        assert ask("chat/completions -d hello -H 'Host: other.example'") == 200
        path, headers = provider.seen[0]
        assert (path, headers["Host"]) == ("/v1/chat/completions", f"localhost:{provider.port}")
        assert (headers["Authorization"], headers["X-Echo"]) == (f"Bearer {KEY}", inside["OPENAI_API_KEY"])
        assert [ask(path) for path in ("models", "files", "models/../files", "models/%2e%2e/files")] == [
            301,
            404,
            404,
            404,
        ]
        monkeypatch.delenv("NODE_EXTRA_CA_CERTS")
        assert ask("models") == 502
        assert len(provider.seen) == 2
        assert {each.code for each in confinement.refusals()} == {"request-refused"}


@pytest.mark.parametrize(
    ("preset", "file", "content", "provider"),
    [
        ("claude", ".claude.json", {"primaryApiKey": KEY}, "https://api.anthropic.com"),
        (
            "claude",
            ".claude/settings.json",
            {"env": {"ANTHROPIC_AUTH_TOKEN": KEY}},
            "https://api.anthropic.com",
        ),
        ("codex", ".codex/.env", f'\ufeffexport CODEX_API_KEY="{KEY}"\r\n', "https://api.openai.com/v1"),
        ("codex", ".codex/config.toml", OWN_PROVIDER, "https://own.example/v1"),
        ("gemini", ".gemini/.env", f"GOOGLE_API_KEY='{KEY}'", "https://generativelanguage.googleapis.com"),
        ("opencode", OPENCODE, {"provider": {"xai": {"options": {"apiKey": KEY}}}}, "https://api.x.ai/v1"),
        (
            "opencode",
            OPENCODE,
            {"provider": {"xai": {"options": {"apiKey": "{file:~/key}"}}}},
            "https://api.x.ai/v1",
        ),
    ],
)
def test_a_key_is_kept_out_wherever_it_is_saved(world, preset, file, content, provider):
    """The agent is never started, and nothing is sent."""
    require("bwrap")
    save("key", KEY + "\n")
    save(file, content)
    spec = resolve_agent(world_config(world), preset)
    confinement = confine(world.root, {"read": sandbox_needs(spec).read}, network="listed")
    inside = Provisions(spec, confinement, confinement.registry.log).prepare()
    found = confinement.run(shell_command("grep -Rah . ~; env"), inside).stdout.decode()
    assert (KEY in found, PLACEHOLDER in found) == (False, True)
    assert [each.url for each in Custody(spec, {}).survey.providers] == [provider]


def test_doctor_names_the_logins_that_stay_inside(world, monkeypatch):
    require("bwrap")

    def told():
        return network_topic(world_config(world), str(world.checkout)).as_json()["summary"]

    assert "It is open" in told()
    save(
        ".local/share/opencode/auth.json", {"openai": {"type": "oauth"}, "groq": {"type": "api", "key": KEY}}
    )
    save(".claude/.credentials.json", {})
    monkeypatch.setenv("DEPLOY_TOKEN", "secret")
    world.configure(
        sandbox__network="listed",
        runner__agent="opencode",
        review__reviewer="claude",
        sandbox__pass_env=["DEPLOY_TOKEN"],
    )
    said = world.cli("doctor").text
    for named in (
        "your openai login",
        "your key for groq",
        "your Claude subscription",
        "$DEPLOY_TOKEN",
        "[login-inside]",
    ):
        assert named in " ".join(said.split())
    assert KEY not in said
    world.configure(sandbox__mode="off")
    assert "needs the sandbox" in told()
