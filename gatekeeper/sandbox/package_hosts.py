"""Where packages come from: the usual hosts, and those that the user's own settings name."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from gatekeeper.core.hosts import Host, host_of
from gatekeeper.core.text import from_git
from gatekeeper.sandbox.environment import registry_variables
from gatekeeper.sandbox.home import REGISTRY_FILES

USUAL = (
    *("pypi.org", "files.pythonhosted.org", "conda.anaconda.org", "repo.anaconda.com"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io"),
    *("index.crates.io", "static.crates.io", "static.rust-lang.org", "proxy.golang.org", "sum.golang.org"),
    *("repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"),
    *("rubygems.org", "index.rubygems.org", "api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev"),
)
_SYSTEM_FILES = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc")
_COMMENT = re.compile(r"(?m)(?:^|\s)[#;].*")
_PROXY = re.compile(r"(?im)^\s*(?:https?[-_]?)?proxy\b.*")
_URL = re.compile(r"https?://[^\s\"',|]+")
# These outrank a settings file that names a proxy, which the sandbox could not reach.
_PROXY_VARIABLES = ("PIP_PROXY", "npm_config_proxy", "npm_config_https_proxy", "CARGO_HTTP_PROXY")


def package_settings(user_home: Path) -> str:
    """Only the user's own: a project's files are the agent's to write."""
    files = [*(user_home / name for name in REGISTRY_FILES), *map(Path, _SYSTEM_FILES)]
    texts = [
        from_git(file.read_bytes()) for file in files if os.path.isfile(file) and os.access(file, os.R_OK)
    ]
    return _COMMENT.sub("", "\n".join([*texts, *registry_variables().values()]))


def package_hosts(settings: str) -> list[Host]:
    return [*map(Host, USUAL), *filter(None, map(host_of, _URL.findall(_PROXY.sub("", settings))))]


def proxy_overrides(settings: str, url: str) -> Mapping[str, str]:
    return dict.fromkeys(_PROXY_VARIABLES, url) if _PROXY.search(settings) else {}
