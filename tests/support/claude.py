"""Claude Code's real ACP adapter, offline, talking to the scripted model."""

from tests.support.programs import require

OFFLINE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
)


def claude_env(model):
    require("claude-agent-acp")
    return {
        "ANTHROPIC_BASE_URL": model.origin,
        "ANTHROPIC_API_KEY": "scripted",
        **dict.fromkeys(OFFLINE, "1"),
    }
