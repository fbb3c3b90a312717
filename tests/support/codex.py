"""Codex's real ACP adapter, talking to the scripted model. Only for tests marked `offline`."""

from pathlib import Path

from tests.support.offline import assert_offline
from tests.support.programs import require


def codex_env(model):
    """Also writes the user's settings, since only they can name a provider. Newer models call tools in code."""
    require("codex-acp")
    assert_offline()
    settings = Path.home() / ".codex" / "config.toml"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(f"""\
model = "gpt-5.5"
model_provider = "scripted"

[model_providers.scripted]
name = "Scripted"
base_url = "{model.origin}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
""")
    return {"OPENAI_API_KEY": "scripted"}
