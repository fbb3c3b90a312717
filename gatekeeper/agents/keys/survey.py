"""What the user's settings say of an agent's providers and keys. A clone's files are never asked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gatekeeper.agents.presets import user_path
from gatekeeper.core.hosts import Host, host_of
from gatekeeper.core.text import decode_user_file

_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']+)""")


@dataclass
class Provider:
    url: str
    keys: list[str]
    redirect: Callable[
        [str], object
    ]  # makes the agent use another URL, by changing the survey's env or files


@dataclass
class Survey:
    env: dict[str, str]  # all that the program starts with
    providers: list[Provider] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # all that are kept out, used or not
    references: dict[str, str] = field(default_factory=dict)  # text in the settings that stands for a key
    hosts: list[Host] = field(default_factory=list)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # to write into the sandbox's home
    withheld: set[Path] = field(default_factory=set)
    inside: list[str] = field(default_factory=list)  # logins that the agent can read, as `doctor` names them

    def add(self, url: str, keys: Iterable[object], redirect: Callable[[str], object]) -> None:
        """A provider that needs no key is simply admitted."""
        if not (host := host_of(url)):
            return
        if found := self.keep_out(keys):
            self.providers.append(Provider(url, found, redirect))
        else:
            self.hosts.append(host)

    def add_by_variable(self, variable: str, url: str, keys: Iterable[object]) -> None:
        self.add(url, keys, lambda local: self.env.update({variable: local}))

    def keep_out(self, keys: Iterable[object]) -> list[str]:
        found = [key.strip() for key in keys if isinstance(key, str) and key.strip()]
        self.keys += [key for key in dict.fromkeys(found) if key not in self.keys]
        return found

    def admit(self, *places: object) -> None:
        """Names, or URLs."""
        for place in filter(None, map(text, places)):
            self.hosts += filter(None, [host_of(place) if "://" in place else Host(place.lower())])

    def admit_clouds(self, env: dict[str, Any]) -> None:
        """Their requests are signed, or go to several hosts, so no forwarder can stand in."""
        if env.get("AWS_BEARER_TOKEN_BEDROCK") or env.get("CLAUDE_CODE_USE_BEDROCK"):
            region = env.get("AWS_REGION") or "us-east-1"
            self.admit(f"bedrock-runtime.{region}.amazonaws.com", f"bedrock.{region}.amazonaws.com")
        if resource := env.get("AZURE_RESOURCE_NAME"):
            self.admit(f"{resource}.openai.azure.com")
        if env.get("GOOGLE_CLOUD_PROJECT") or env.get("GOOGLE_GENAI_USE_VERTEXAI"):
            place = env.get("GOOGLE_CLOUD_LOCATION") or "us-central1"
            self.admit(
                "oauth2.googleapis.com", "aiplatform.googleapis.com", f"{place}-aiplatform.googleapis.com"
            )


def text(value: object) -> str:
    """A setting of the wrong type is the agent's to complain of."""
    return value.strip() if isinstance(value, str) else ""


def read_variables(name: str) -> dict[str, str]:
    """Those of a .env file in the user's home."""
    if not os.path.isfile(file := user_path(name)):
        return {}
    return dict(_ASSIGNMENT.findall(decode_user_file(file.read_bytes(), str(file))))
