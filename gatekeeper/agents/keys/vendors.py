"""Where Claude Code, Codex, Gemini CLI and programs built on their vendors' libraries keep keys and addresses."""

from __future__ import annotations

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.keys.survey import Survey, read_variables, text
from gatekeeper.agents.logins import lent_folder, without_refresh_tokens
from gatekeeper.agents.presets import PRESETS, user_path
from gatekeeper.agents.settings import claude_state, read_settings, table

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com/v1"
GOOGLE = "https://generativelanguage.googleapis.com"
ANTHROPIC_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
GOOGLE_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
_LOCAL_MODELS = {"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}


def survey_program(survey: Survey, spec: AgentSpec) -> None:
    """An agent with no preset. Only these two pairs of variables are known to all libraries."""
    for variable, url, names in (
        ("ANTHROPIC_BASE_URL", ANTHROPIC, ANTHROPIC_KEYS),
        ("OPENAI_BASE_URL", OPENAI, ("OPENAI_API_KEY",)),
    ):
        if any(map(survey.env.get, (variable, *names))):
            survey.add_by_variable(variable, survey.env.get(variable) or url, map(survey.env.get, names))


def survey_claude(survey: Survey, spec: AgentSpec) -> None:
    settings = read_settings(user_path(".claude/settings.json"))
    own = table(settings.get("env"))  # which outranks the variables
    env = {**survey.env, **own}
    keys = [source.get(name) for source in (own, survey.env) for name in ANTHROPIC_KEYS]

    def redirect(url: str) -> None:
        survey.env["ANTHROPIC_BASE_URL"] = url
        if "ANTHROPIC_BASE_URL" in own:
            survey.files[".claude/settings.json"] = {**settings, "env": {**own, "ANTHROPIC_BASE_URL": url}}

    url = text(env.get("ANTHROPIC_BASE_URL")) or ANTHROPIC
    survey.add(url, [*keys, claude_state(spec.checkout).get("primaryApiKey")], redirect)
    survey.admit("api.anthropic.com", "platform.claude.com", "claude.ai")
    survey.admit_clouds(env)
    survey.env.setdefault("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")  # which would only be refused
    if user_path(".claude/.credentials.json").exists():
        survey.inside.append("the access token of your Claude subscription")
    if settings.get("apiKeyHelper"):
        survey.inside.append("the key that apiKeyHelper prints")


def survey_codex(survey: Survey, spec: AgentSpec) -> None:
    config, login = (read_settings(user_path(f".codex/{name}")) for name in ("config.toml", "auth.json"))
    sources = (read_variables(".codex/.env"), survey.env)
    keys = [source.get(name) for source in sources for name in ("CODEX_API_KEY", "OPENAI_API_KEY")]
    is_subscribed = bool(login.get("tokens"))
    if is_subscribed:
        survey.inside.append("the access token of your ChatGPT subscription")
        survey.inside += ["the API key that is saved with it"] if login.get("OPENAI_API_KEY") else []
    elif login.get("OPENAI_API_KEY"):
        keys.append(login["OPENAI_API_KEY"])
        survey.withheld.add(lent_folder(PRESETS["codex"]))
        for name in filter(lambda name: user_path(name).exists(), PRESETS["codex"].lent):
            survey.files[name] = without_refresh_tokens(read_settings(user_path(name)))
    survey.keep_out(keys)
    survey.admit("api.openai.com", "auth.openai.com", "chatgpt.com", "ab.chatgpt.com")
    survey.admit(config.get("chatgpt_base_url"))
    survey.files[".codex/config.toml"] = config
    if not config.get("plugins"):  # or each start would ask GitHub for their catalogue, and be refused
        config["features"] = {"plugins": False, **table(config.get("features"))}
    profile = table(table(config.get("profiles")).get(text(config.get("profile"))))
    chosen = text(profile.get("model_provider") or config.get("model_provider")) or "openai"
    providers = {name: table(each) for name, each in table(config.get("model_providers")).items()}
    for name, provider in providers.items():
        own = [source.get(text(provider.get("env_key"))) for source in sources]
        own += [
            provider.get("experimental_bearer_token"),
            *(keys if provider.get("requires_openai_auth") else ()),
        ]
        survey.keep_out(own)
        if name == chosen:
            url = text(provider.get("base_url")) or OPENAI
            survey.add(url, own, lambda local: providers[chosen].update(base_url=local))
    if chosen == "openai" and is_subscribed:
        survey.admit(config.get("openai_base_url"))
    elif chosen == "openai":
        url = text(config.get("openai_base_url")) or survey.env.get("OPENAI_BASE_URL") or OPENAI
        survey.add(url, keys, lambda local: config.update(openai_base_url=local))
    elif chosen not in providers:
        survey.admit(_LOCAL_MODELS.get(chosen))


def survey_gemini(survey: Survey, spec: AgentSpec) -> None:
    own = read_variables(".gemini/.env")
    env = {**own, **survey.env}
    settings = read_settings(user_path(".gemini/settings.json"))
    login = table(table(settings.get("security")).get("auth")).get("selectedType")
    keys = [source.get(name) for source in (survey.env, own) for name in GOOGLE_KEYS]
    survey.admit("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")
    survey.admit_clouds({**env, **({"GOOGLE_GENAI_USE_VERTEXAI": "true"} if login == "vertex-ai" else {})})
    if user_path(".gemini/oauth_creds.json").exists():
        survey.inside.append("your Google login")
        survey.admit("www.googleapis.com")
    if login == "vertex-ai" or env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        survey.inside += ["your key for Vertex AI"] if any(keys) else []
    else:
        survey.add_by_variable("GOOGLE_GEMINI_BASE_URL", env.get("GOOGLE_GEMINI_BASE_URL") or GOOGLE, keys)
