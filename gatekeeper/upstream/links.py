"""The page on which a forge opens a pull request for a branch."""

from __future__ import annotations

import re
from urllib.parse import quote, urlsplit

_SCP = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")
# Hosts that forges offer for ssh on port 443.
_SSH_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}


def pull_request_link(url: str, base: str, head: str) -> str | None:
    """None if the address is not a forge's."""
    if (place := _web_place(url)) is None:
        return None
    site, path = place
    host, parts = urlsplit(site).hostname or "", path.split("/")
    source, target = (quote(name, safe="", errors="surrogateescape") for name in (head, base))
    if "gitlab" in host:
        query = f"merge_request%5Bsource_branch%5D={source}&merge_request%5Btarget_branch%5D={target}"
        return f"{site}/{path}/-/merge_requests/new?{query}"
    if host == "bitbucket.org":
        return f"{site}/{path}/pull-requests/new?source={source}&dest={target}"
    if "bitbucket" in host or parts[-3:-2] == ["scm"]:  # Bitbucket Data Center
        root = "/".join([site, *parts[:-3]])
        owner = f"users/{parts[-2][1:]}" if parts[-2].startswith("~") else f"projects/{parts[-2].upper()}"
        query = f"sourceBranch=refs%2Fheads%2F{source}&targetBranch=refs%2Fheads%2F{target}"
        return f"{root}/{owner}/repos/{parts[-1]}/pull-requests?create&{query}"
    # GitHub, Gitea and Forgejo agree on this form, which makes it the best guess for any other host.
    link = f"{site}/{path}/compare/{target}...{source}".replace("%2F", "/")
    return f"{link}?expand=1" if "github" in host else link


def link_in(remarks: str) -> str | None:
    """The link that a forge printed in answer to a push."""
    found = re.search(r"https?://\S+/(?:pull|pulls|pull-requests|merge_requests|compare)[/?]\S+", remarks)
    return found[0] if found else None


def _web_place(url: str) -> tuple[str, str] | None:
    """The web site, and the repository's path on it."""
    if scp := _SCP.fullmatch(url):
        scheme, authority, path = "ssh", scp["host"], scp["path"]
    else:
        scheme, _, rest = url.partition("://")
        authority, _, path = rest.partition("/")
        authority = authority.rpartition("@")[2]
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    if "/" not in path or len(authority) < 2 or "[" in authority:
        return None
    if scheme in ("http", "https"):
        return f"{scheme}://{authority}", path
    if scheme not in ("ssh", "git", "git+ssh", "ssh+git"):
        return None
    host = authority.partition(":")[0].lower()
    if host.startswith(("github.com-", "gitlab.com-", "bitbucket.org-")):  # the usual alias in ~/.ssh/config
        host = host.partition("-")[0]
    return f"https://{_SSH_HOSTS.get(host, host)}", path
