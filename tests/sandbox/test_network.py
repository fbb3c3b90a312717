"""Real programs on a listed network. Every server is the test's own, in a namespace that has only loopback."""

import base64
import io
import json
import socket
import subprocess
import sys
import tarfile
import zipfile
from ipaddress import ip_address

import pytest

from gatekeeper.sandbox import dialing
from gatekeeper.sandbox.admission import host_to_allow
from gatekeeper.sandbox.confinement import shell_command
from tests.support.hosts import Database, OfficeProxy, Site, certify, confine, no_outside_settings  # noqa: F401
from tests.support.programs import require
from tests.support.sandbox import git, repository, write

pytestmark = pytest.mark.offline


def said(confinement, script):
    done = confinement.run(["bash", "-c", script])
    return (done.stdout + done.stderr).decode()


def refused(confinement):
    return [(each.code, host_to_allow(each.next_step)) for each in confinement.refusals()]


def stock(folder):
    """A Python package, a Node package and a git repository, as static files."""
    (folder / "simple/tiny").mkdir(parents=True)
    with zipfile.ZipFile(folder / "simple/tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    about = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(folder / "tiny.tgz", "w:gz") as archive:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(json.dumps(about))
        archive.addfile(entry, io.BytesIO(json.dumps(about).encode()))
    versions = {"1.0.0": {**about, "dist": {"tarball": "https://npm.example/tiny.tgz"}}}
    write(folder, {"tiny": json.dumps({**about, "dist-tags": {"latest": "1.0.0"}, "versions": versions})})
    repository(folder / "source", {"cloned.txt": "yes"})
    git(folder, "clone", "-q", "--bare", "source", "tiny.git")
    git(folder / "tiny.git", "update-server-info")


def test_pip_npm_and_git_work_through_the_users_own_proxy(tmp_path, home, monkeypatch):
    require("npm")
    stock(tmp_path / "site")
    tls, certificate = certify(tmp_path, "pypi.org", "npm.example", "git.example", "other.example")
    monkeypatch.setenv("PIP_CERT", str(certificate))
    with Site(tmp_path / "site", tls=tls) as site, OfficeProxy(site.port) as office:
        own = f"http://me:p%40ss@127.0.0.1:{office.port}"
        monkeypatch.setenv("https_proxy", own)
        (home / ".npmrc").write_text(f"registry=https://npm.example/\nhttps-proxy={own}\n")
        confinement = confine(tmp_path, network="listed", allow=("git.example",), read=(sys.base_prefix,))
        pip = f"{sys._base_executable} -m pip --isolated --disable-pip-version-check --cert $PIP_CERT"
        script = f"""
            {pip} install -q --target lib --index-url https://pypi.org/simple tiny
            npm install --cafile $PIP_CERT --fetch-retries 0 --no-audit --no-fund --no-update-notifier tiny
            export GIT_SSL_CAINFO=$PIP_CERT
            git clone -q https://git.example/tiny.git
            for again in 1 2; do git clone -q https://other.example/tiny.git other; done
            env
        """
        output = said(confinement, script)
    for made in ("lib/tiny.py", "node_modules/tiny/package.json", "tiny/cloned.txt"):
        assert (tmp_path / "work" / made).exists(), output
    assert not (tmp_path / "work/other").exists()
    assert refused(confinement) == [("host-refused", "other.example")]
    assert {head.split()[1] for head in office.seen} == {"pypi.org:443", "npm.example:443", "git.example:443"}
    assert all(base64.b64encode(b"me:p@ss").decode() in head for head in office.seen)
    assert "p%40ss" not in output


def test_only_listed_ports_are_reached_with_or_without_the_proxy(tmp_path, monkeypatch):
    require("curl")
    write(tmp_path, {"site/page": "a page"})
    subprocess.run([require("ip"), "address", "add", "192.0.2.10/32", "dev", "lo"], check=True)
    monkeypatch.setattr(dialing, "look_up", lambda host: [host.address or ip_address("127.0.0.1")])
    with (
        Site(tmp_path / "site") as site,
        Site(tmp_path / "site") as workbench,
        Database(("0.0.0.0", 543)) as database,
        socket.socket() as deaf,
    ):
        deaf.bind(("127.0.0.1", 0))
        down = f"localhost:{deaf.getsockname()[1]}"
        places = ["localhost", "db.example", "192.0.2.10"]
        allow = (f"site.example:{site.port}", down, *(f"{place}:543" for place in places))
        confinement = confine(tmp_path, network="listed", allow=allow)
        for place in places:
            talk = f"exec 3<>/dev/tcp/{place}/{database.port} && echo hello >&3 && cat <&3"
            assert said(confinement, talk) == "ready HELLO\n"

        url = f"http://site.example:{site.port}/page"
        for option in ("", "--proxytunnel", "--noproxy '*'", "-H 'Host: other.example'"):
            assert said(confinement, f"curl -sS {option} {url} {url}") == "a page" * 2
        assert site.seen[-1][1]["Host"] == f"site.example:{site.port}"
        upload = (
            f"head -c 3000000 /dev/urandom > big; curl -sS --data-binary @big {url} | cmp - big && echo same"
        )
        assert said(confinement, upload) == "same\n"

        status = "curl -s -o /dev/null -w '%{http_code}'"
        assert said(confinement, f"{status} http://127.0.0.1:{workbench.port}/page") == "000"
        assert said(confinement, f"{status} --noproxy '' http://127.0.0.1:{workbench.port}/page") == "403"
        assert said(confinement, f"{status} $http_proxy/page") == "400"
        assert said(confinement, f"{status} --noproxy '' http://{down}/") == "502"
        assert said(confinement, f"{status} http://{down}/") == "000"
        assert workbench.seen == []
        assert refused(confinement) == [
            ("host-refused", f"127.0.0.1:{workbench.port}"),
            ("host-unreachable", ""),
        ]

        serve = shell_command(f"exec {sys.executable} -u -m http.server --bind 127.0.0.1 8000")
        with confinement.spawn(serve, stdout=subprocess.PIPE) as other_ticket:
            assert b"8000" in other_ticket.stdout.readline()
            assert said(confine(tmp_path, network="listed"), f"{status} http://127.0.0.1:8000/") == "000"

        with OfficeProxy(site.port) as office:
            monkeypatch.setenv("http_proxy", f"127.0.0.1:{office.port}")
            assert said(confinement, f"curl -sS {url}") == "a page"
            assert [head.split()[1] for head in office.seen] == [url]
