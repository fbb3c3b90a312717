"""The agents that work by name alone, and where each keeps its login and settings."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

_CLOUD_KEYS = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
_ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL")
_OPENAI_KEYS = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
_GOOGLE_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
_OTHER_PROVIDERS = (
    *("AZURE", "CEREBRAS", "COHERE", "DASHSCOPE", "DEEPINFRA", "DEEPSEEK", "FIREWORKS", "GROQ", "MINIMAX"),
    *("MISTRAL", "MOONSHOT", "OPENROUTER", "PERPLEXITY", "TOGETHER", "XAI", "ZHIPU"),
)
_MOVED_BY = {
    ".config/": "XDG_CONFIG_HOME",
    ".local/share/": "XDG_DATA_HOME",
    ".local/state/": "XDG_STATE_HOME",
    ".cache/": "XDG_CACHE_HOME",
    ".claude/": "CLAUDE_CONFIG_DIR",
    ".codex/": "CODEX_HOME",
}
_MOVED_WHOLE_BY = {".claude.json": "CLAUDE_CONFIG_DIR", ".gemini/": "GEMINI_CLI_HOME"}


def user_path(name: str, env: Mapping[str, str] = os.environ) -> Path:
    """Where the user really keeps what is at `~/name` by default."""
    for prefix, variable in (_MOVED_BY | _MOVED_WHOLE_BY).items():
        if name.startswith(prefix) and os.path.isabs(folder := env.get(variable, "")):
            return Path(folder, name.removeprefix(prefix) if prefix in _MOVED_BY else name)
    return Path.home() / name


def _within(folder: str, names: str) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}" for name in names.split())


@dataclass(frozen=True, kw_only=True)
class Renewal:
    """How to make an agent's own program refresh its login, with no prompt."""

    seconds_before: int  # the token's end
    through_adapter: str  # the argument that makes its ACP adapter run the program itself
    arguments: tuple[str, ...]
    requests: tuple[dict[str, object], ...]  # the one named "renew" is waited for
    lock: str = ""  # beside the login, while any copy of the program is refreshing it
    unused_with: tuple[str, ...] = ()  # variables that the program prefers to its login


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Paths are relative to the user's home."""

    title: str
    kind: str
    command: tuple[str, ...]
    package: str
    log_in: str
    logins: tuple[str, ...] = ()  # shared as they are, for programs that can save them in place
    lent: tuple[str, ...] = ()  # logins that are shown without refresh tokens; the subscription comes first
    lent_variable: str = ""  # names their folder, for a program that would replace a link to them
    renewal: Renewal | None = None
    settings: tuple[str, ...]  # copied
    installs: tuple[str, ...] = ()  # too big to copy, so shown read-only
    configs: tuple[str, ...]  # the settings that may name servers, hooks and files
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
        settings=(
            *(".config/opencode", ".local/state/opencode/model.json", ".cache/opencode/models.json"),
            *_within(".opencode", "opencode.json opencode.jsonc agent agents command commands skill skills"),
            *(".claude/CLAUDE.md", ".claude/skills", ".agents/skills"),
        ),
        configs=(
            *_within(".config/opencode", "config.json opencode.json opencode.jsonc"),
            *_within(".opencode", "opencode.json opencode.jsonc"),
        ),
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
        lent=(".claude/.credentials.json",),
        lent_variable="CLAUDE_SECURESTORAGE_CONFIG_DIR",
        renewal=Renewal(
            seconds_before=270,  # it refreshes only in the last five minutes
            through_adapter="--cli",
            arguments=(
                *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
                *("--no-session-persistence", "--strict-mcp-config", "--setting-sources=user"),
                *("--settings", '{"disableAllHooks": true}'),
            ),
            requests=(
                {"type": "control_request", "request_id": "renew", "request": {"subtype": "initialize"}},
            ),
            lock=".oauth_refresh.lock",
            unused_with=(
                *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
                *("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"),
            ),
        ),
        settings=_within(
            ".claude", "settings.json CLAUDE.md agents commands hooks output-styles rules skills"
        ),
        installs=(".claude/plugins",),
        configs=(".claude/settings.json",),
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
        lent=(".codex/auth.json", ".codex/.credentials.json"),
        renewal=Renewal(
            seconds_before=900,  # before any running Codex would, since it takes no lock to do so
            through_adapter="cli",
            arguments=("app-server",),
            requests=(
                {
                    "id": 0,
                    "method": "initialize",
                    "params": {"clientInfo": {"name": "gatekeeper", "version": "1"}},
                },
                {"id": "renew", "method": "account/read", "params": {"refreshToken": True}},
            ),
        ),
        settings=(
            *_within(".codex", "config.toml .env AGENTS.md AGENTS.override.md hooks.json"),
            *_within(".codex", "agents hooks prompts rules skills"),
            ".agents/skills",
        ),
        installs=(".codex/plugins/cache",),
        configs=(".codex/config.toml", ".codex/hooks.json"),
        keys=(*_OPENAI_KEYS, "CODEX_API_KEY"),
        # Its own sandbox cannot start inside ours.
        confined_env={"INITIAL_AGENT_MODE": "agent-full-access"},
    ),
    "gemini": Preset(
        title="Gemini CLI",
        kind="acp",
        command=("gemini", "--acp"),
        package="@google/gemini-cli",
        log_in="gemini",
        logins=(".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json"),
        settings=(
            *_within(
                ".gemini", "settings.json .env GEMINI.md google_accounts.json mcp-server-enablement.json"
            ),
            *_within(".gemini", "agents commands hooks policies skills"),
            ".agents/skills",
        ),
        installs=(".gemini/extensions",),
        configs=(".gemini/settings.json",),
        keys=(*_GOOGLE_KEYS, "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # else it skips the project's GEMINI.md
    ),
}
