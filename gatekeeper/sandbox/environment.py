"""The variables that a program starts with."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from gatekeeper.core.redact import is_secret_name

# Each names a file or folder, which the sandbox then shows.
_LOCATIONS = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("NIX_SSL_CERT_FILE", "PIP_CERT", "PIP_FIND_LINKS", "CARGO_HTTP_CAINFO", "PYENV_ROOT", "NVM_DIR"),
    *("RUSTUP_HOME", "GOROOT", "JAVA_HOME", "DOTNET_ROOT", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
)
_PLAIN = (
    *_LOCATIONS,
    *("LANG", "LANGUAGE", "LC_*", "TZ", "TERM", "COLORTERM", "NO_COLOR", "USER", "LOGNAME"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "PYENV_VERSION", "RUSTUP_TOOLCHAIN"),
)
_REGISTRIES = (
    *("PIP_*INDEX*", "PIP_TRUSTED_HOST", "PIP_*TIMEOUT", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_*INDEX*"),
    *("UV_NATIVE_TLS", "*_REGISTRY", "COREPACK_*", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOFLAGS"),
)
# These would lead a check to the user's checkout or environment instead of the tree under test.
_BORROWED = ("VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "PWD", "OLDPWD", "GATEKEEPER_*")


def inherited(pass_env: Iterable[str], *, confined: bool) -> dict[str, str]:
    """What is let in from this process. GIT_* never is: it would point git at another repository."""
    asked = [pattern.upper() for pattern in pass_env]
    kept = {}
    for name, value in os.environ.items():
        if name.startswith("GIT_"):
            continue
        if _matches(name, asked) or (_matches(name, _PLAIN) if confined else not _matches(name, _BORROWED)):
            kept[name] = value
        elif _matches(name, _REGISTRIES) and not is_secret_name(name):
            kept[name] = without_logins(value)
    return kept


def registry_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _matches(name, _REGISTRIES)}


def without_logins(text: str) -> str:
    return re.sub(r"://[^/\s@]+@", "://", text)


def locations() -> list[Path]:
    return [Path(value) for name in _LOCATIONS if os.path.isabs(value := os.environ.get(name, ""))]


def search_path() -> list[Path]:
    """PATH without relative entries, which would find programs in an untrusted working folder."""
    return list(dict.fromkeys(Path(os.path.normpath(e)) for e in os.get_exec_path() if os.path.isabs(e)))


def project_programs(work: Path) -> list[Path]:
    return [work / ".venv" / ("Scripts" if os.name == "nt" else "bin"), work / "node_modules" / ".bin"]


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.upper(), pattern) for pattern in patterns)
