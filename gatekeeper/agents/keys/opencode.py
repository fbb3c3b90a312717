"""Where OpenCode keeps the keys and addresses of its many providers."""

from __future__ import annotations

import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.keys.survey import Survey, text
from gatekeeper.agents.keys.vendors import ANTHROPIC, ANTHROPIC_KEYS, GOOGLE, GOOGLE_KEYS, OPENAI
from gatekeeper.agents.opencode.config import settings_files
from gatekeeper.agents.presets import user_path
from gatekeeper.agents.settings import REFERENCE, parse_json, read_settings, table
from gatekeeper.core.hosts import host_of
from gatekeeper.core.text import from_git
from gatekeeper.policy.problem import Command, GateError

_LOGINS, _INLINE = ".local/share/opencode/auth.json", "OPENCODE_CONFIG_CONTENT"
# OpenCode's catalogue, which has the rest, leaves most of these addresses to each provider's library.
_KNOWN: dict[str, dict[str, Any]] = {
    "anthropic": {"api": f"{ANTHROPIC}/v1", "env": ANTHROPIC_KEYS},
    "openai": {"api": OPENAI, "env": ["OPENAI_API_KEY"]},
    "google": {"api": f"{GOOGLE}/v1beta", "env": GOOGLE_KEYS},
    "cerebras": {"api": "https://api.cerebras.ai/v1", "env": ["CEREBRAS_API_KEY"]},
    "cohere": {"api": "https://api.cohere.com/v2", "env": ["COHERE_API_KEY"]},
    "deepinfra": {"api": "https://api.deepinfra.com/v1", "env": ["DEEPINFRA_API_KEY"]},
    "deepseek": {"api": "https://api.deepseek.com", "env": ["DEEPSEEK_API_KEY"]},
    "groq": {"api": "https://api.groq.com/openai/v1", "env": ["GROQ_API_KEY"]},
    "mistral": {"api": "https://api.mistral.ai/v1", "env": ["MISTRAL_API_KEY"]},
    "opencode": {"api": "https://opencode.ai/zen/v1", "env": ["OPENCODE_API_KEY"]},
    "openrouter": {"api": "https://openrouter.ai/api/v1", "env": ["OPENROUTER_API_KEY"]},
    "perplexity": {"api": "https://api.perplexity.ai", "env": ["PERPLEXITY_API_KEY"]},
    "togetherai": {"api": "https://api.together.xyz/v1", "env": ["TOGETHER_API_KEY"]},
    "xai": {"api": "https://api.x.ai/v1", "env": ["XAI_API_KEY"]},
}
_URL_VARIABLES = {"anthropic": "ANTHROPIC_BASE_URL", "openai": "OPENAI_BASE_URL"}
_SUBSCRIPTION_HOSTS = {
    "anthropic": ("console.anthropic.com", "platform.claude.com"),
    "openai": ("chatgpt.com", "auth.openai.com"),
    "github-copilot": ("*.githubcopilot.com", "api.github.com"),
}


def survey_opencode(survey: Survey, spec: AgentSpec) -> None:
    env, inline = survey.env, _inline_settings(survey)
    files = settings_files(spec.checkout)
    files += [Path(env["OPENCODE_CONFIG"])] if "OPENCODE_CONFIG" in spec.env else []
    layers = [*((read_settings(file), file.parent) for file in files), (inline, Path.home())]
    logins = {name: table(each) for name, each in read_settings(user_path(_LOGINS)).items()}
    configured = _configured(survey, layers)
    catalogue = _catalogue(env, [*logins, *(name for name, each in configured.items() if not each["url"])])
    switches = {
        key: value for values, _ in layers for key, value in values.items() if key.endswith("_providers")
    }

    def redirect(name: str, url: str) -> None:
        section = inline
        for key in ("provider", name, "options"):
            section[key] = table(section.get(key))
            section = section[key]
        section["baseURL"] = url
        env[_INLINE] = json.dumps(inline)

    for name in dict.fromkeys([*configured, *logins, *catalogue]):
        own, listed, login = configured.get(name, {}), table(catalogue.get(name)), logins.get(name, {})
        variables = [each for each in listed.get("env", ()) if each.endswith(("_KEY", "_TOKEN"))]
        keys = [*own.get("keys", ()), *map(env.get, variables), login.get("key")]
        url = own.get("url") or env.get(_URL_VARIABLES.get(name, "")) or text(listed.get("api"))
        if not (own or login or any(keys)):
            continue
        if name in (switches.get("disabled_providers") or ()) or name not in (
            switches.get("enabled_providers") or [name]
        ):
            survey.keep_out(keys)
        elif login and login.get("type") != "api":
            survey.keep_out(keys[:-1])
            survey.admit(url, *_SUBSCRIPTION_HOSTS.get(name, ()))
        elif host_of(url) and "${" not in url:
            survey.add(url, keys, partial(redirect, name))
        elif any(own.get("keys", ())) or login:
            survey.inside.append(f"your key for {name}, whose address gatekeeper does not know")
    survey.admit("models.dev", "opencode.ai", "*.opencode.ai")
    survey.admit_clouds(env)
    _replace_shown_files(survey, logins)


def _inline_settings(survey: Survey) -> dict[str, Any]:
    try:
        return table(parse_json(survey.env.get(_INLINE) or "{}"))
    except ValueError as error:
        message = f"${_INLINE} cannot be read: {error}"
        raise GateError("bad-agent-config", message, Command("config edit")) from error


def _configured(survey: Survey, layers: list[tuple[dict[str, Any], Path]]) -> dict[str, dict[str, Any]]:
    """Each provider's last URL, and all its keys: an outranked one is as secret."""
    found: dict[str, dict[str, Any]] = {}
    for values, folder in layers:
        expand = partial(_expanded, survey, folder)
        for name, provider in table(values.get("provider")).items():
            options, own = (
                table(table(provider).get("options")),
                found.setdefault(name, {"url": "", "keys": []}),
            )
            own["url"] = expand(options.get("baseURL") or table(provider).get("api")) or own["url"]
            own["keys"] += [expand(options.get("apiKey"), is_key=True)]
            own["keys"] += [survey.env.get(text(variable)) for variable in table(provider).get("env") or ()]
    return found


def _expanded(survey: Survey, folder: Path, value: object, *, is_key: bool = False) -> str:
    def content(reference: re.Match[str]) -> str:
        if reference[1] == "env":
            return survey.env.get(reference[2], "")
        file = folder / os.path.expanduser(reference[2])
        found = from_git(file.read_bytes()).strip() if os.path.isfile(file) else ""
        if is_key:
            survey.references[reference[0]] = found
        return found

    return REFERENCE.sub(content, text(value))


def _catalogue(env: dict[str, str], wanted: list[str]) -> dict[str, Any]:
    """It is megabytes, so it is read only for a provider that is not known here."""
    known = {variable for each in _KNOWN.values() for variable in each["env"]}
    if set(wanted) <= _KNOWN.keys() and {name for name in env if name.endswith("_API_KEY")} <= known:
        return _KNOWN
    return {**read_settings(user_path(".cache/opencode/models.json")), **_KNOWN}


def _replace_shown_files(survey: Survey, logins: dict[str, dict[str, Any]]) -> None:
    """These are shown as they are and not copied, so one that holds a key gives way to a copy."""
    for reference, key in survey.references.items():
        if key in survey.keys:
            survey.withheld.add(Path(os.path.expanduser(reference.removeprefix("{file:")[:-1])))
    subscriptions = [name for name, login in logins.items() if login.get("type") != "api"]
    survey.inside += [f"your {name} login" for name in subscriptions]
    if subscriptions:  # OpenCode renews them in this file, so it must be the user's own
        beside = [name for name in logins if name not in subscriptions]
        survey.inside += [
            f"your key for {name}, since auth.json holds it beside that login" for name in beside
        ]
    elif logins:
        survey.withheld.add(user_path(_LOGINS))
        survey.files[_LOGINS] = logins
    if (named := Path(survey.env.get("OPENCODE_CONFIG", ""))).is_absolute() and _holds_key(survey, named):
        survey.withheld.add(named)
        survey.files[".config/gatekeeper/opencode.json"] = read_settings(named)
        survey.env["OPENCODE_CONFIG"] = str(Path.home() / ".config/gatekeeper/opencode.json")
    if (folder := Path(survey.env.get("OPENCODE_CONFIG_DIR", ""))).is_absolute():
        survey.inside += [
            f"the keys in {file}" for file in folder.glob("*.json*") if _holds_key(survey, file)
        ]


def _holds_key(survey: Survey, file: Path) -> bool:
    content = from_git(file.read_bytes()) if os.path.isfile(file) else ""
    return any(key in content for key in [*survey.keys, *survey.references])
