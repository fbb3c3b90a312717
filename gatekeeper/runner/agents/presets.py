"""The agents that work by name alone, and where each keeps its login and settings."""

from __future__ import annotations

from dataclasses import dataclass, field

_CLOUD_KEYS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
_ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL")
_OPENAI_KEYS = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
_GOOGLE_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
_OTHER_PROVIDERS = (
    *("AZURE", "CEREBRAS", "COHERE", "DASHSCOPE", "DEEPINFRA", "DEEPSEEK", "FIREWORKS", "GROQ", "MINIMAX"),
    *("MISTRAL", "MOONSHOT", "OPENROUTER", "PERPLEXITY", "TOGETHER", "XAI", "ZHIPU"),
)


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Paths are relative to the user's home."""

    title: str
    kind: str
    command: tuple[str, ...]
    package: str
    log_in: str
    logins: tuple[str, ...]
    settings: tuple[str, ...]
    keys: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)
    confined_env: dict[str, str] = field(default_factory=dict)


PRESETS = {
    "opencode": Preset(
        title="OpenCode",
        kind="opencode",
        command=("opencode",),
        package="opencode-ai",
        log_in="opencode auth login",
        logins=(".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json"),
        settings=(".config/opencode", ".local/state/opencode/model.json", ".cache/opencode/models.json"),
        keys=(
            *_ANTHROPIC_KEYS,
            *_OPENAI_KEYS,
            *_GOOGLE_KEYS,
            *_CLOUD_KEYS,
            *(f"{provider}_API_KEY" for provider in _OTHER_PROVIDERS),
            *("AZURE_RESOURCE_NAME", "OPENCODE_*"),
        ),
    ),
    "claude": Preset(
        title="Claude Code",
        kind="acp",
        command=("claude-agent-acp",),
        package="@agentclientprotocol/claude-agent-acp",
        log_in="claude /login",
        logins=(".claude/.credentials.json",),
        settings=(".claude/settings.json", ".claude/CLAUDE.md", ".claude/agents", ".claude/skills"),
        keys=(*_ANTHROPIC_KEYS, *_CLOUD_KEYS, "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"),
        # It would save a reply only some time after giving it, and its adapter exits without waiting for that.
        env={"CLAUDE_CODE_EAGER_FLUSH": "1"},
    ),
    "codex": Preset(
        title="Codex",
        kind="acp",
        command=("codex-acp",),
        package="@agentclientprotocol/codex-acp",
        log_in="codex login",
        logins=(".codex/auth.json",),
        settings=(".codex/config.toml", ".codex/AGENTS.md"),
        keys=(*_OPENAI_KEYS, "CODEX_API_KEY"),
        env={"DEFAULT_AUTH_REQUEST": '{"methodId": "api-key"}'},  # without a login, use the key
        # Its own sandbox cannot start inside ours.
        confined_env={"INITIAL_AGENT_MODE": "agent-full-access"},
    ),
    "gemini": Preset(
        title="Gemini CLI",
        kind="acp",
        command=("gemini", "--acp"),
        package="@google/gemini-cli",
        log_in="gemini",
        logins=(".gemini/oauth_creds.json",),
        settings=(".gemini/settings.json", ".gemini/GEMINI.md", ".gemini/google_accounts.json"),
        keys=(*_GOOGLE_KEYS, "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # else it skips the project's GEMINI.md
    ),
}
