"""Set-up installs a project's pinned toolchain, and the user's own stay as they are."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile

from gatekeeper.checks.run import try_checks
from tests.support.programs import require
from tests.support.sandbox import Workshop, write

HOST = "x86_64-unknown-linux-gnu"


def publish_rust(server, version):
    """A release as rustup reads it, whose compiler only says its version."""
    files = {
        "rust-installer-version": "3\n",
        "components": "rustc\n",
        "rustc/manifest.in": "file:bin/rustc\n",
        "rustc/bin/rustc": f"#!/bin/sh\necho rustc {version}\n",
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"rustc/{name}")
            entry.size, entry.mode = len(text), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    digest = hashlib.sha256(archive.getvalue()).hexdigest()
    source = f'available = true\nurl = "file://{server}/{version}.tar.gz"\nhash = "{digest}"'
    manifest = 'manifest-version = "2"\ndate = "2026-01-01"\n' + "".join(
        f'[pkg.{name}]\nversion = "{version}"\n[pkg.{name}.target.{HOST}]\n{source}\n'
        for name in ("rustc", "rust")
    )
    manifest += f'components = [{{pkg = "rustc", target = "{HOST}"}}]\n'
    name = f"dist/channel-rust-{version}.toml"
    digest = hashlib.sha256(manifest.encode()).hexdigest()
    write(server, {f"{version}.tar.gz": archive.getvalue(), name: manifest, f"{name}.sha256": digest})


def listing(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_rustup_installs_a_pinned_toolchain_for_the_ticket_and_for_checks(tmp_path, home, monkeypatch):
    server, programs = tmp_path / "server", home / ".cargo/bin"
    programs.mkdir(parents=True)
    shutil.copy(require("rustup"), programs)
    (programs / "rustc").symlink_to("rustup")
    for name in [name for name in os.environ if name.startswith(("RUSTUP_", "CARGO_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("RUSTUP_DIST_SERVER", f"file://{server}")
    for version in ("1.70.0", "1.80.0"):
        publish_rust(server, version)
    for words in (f"set default-host {HOST}", "set auto-self-update disable", "default 1.80.0"):
        subprocess.run(["rustup", *words.split()], cwd=home, check=True)
    before = listing(home / ".rustup")

    shop = Workshop(tmp_path, {"rust-toolchain.toml": '[toolchain]\nchannel = "1.70.0"\n'})
    shop.configure(
        '[runner]\nsetup = "rustup toolchain install 1.70.0"\n[checks.pinned]\nrun = "rustc | grep 1.70.0"',
        sandbox=f'read = ["{server}"]\npass_env = ["RUSTUP_DIST_SERVER"]',
    )
    ticket, _ = shop.start()
    assert shop.inside(ticket, "rustc; cd /; rustc") == (0, "rustc 1.70.0\nrustc 1.80.0\n")
    assert shop.inside(ticket, f"echo >~/.rustup/toolchains/1.80.0-{HOST}/bin/rustc")[0] != 0
    assert [(each.status, each.reason) for each in try_checks(shop.gate)] == [("passed", "")]
    assert listing(home / ".rustup") == before

    subprocess.run(["rustup", "uninstall", "1.80.0"], cwd=home, check=True)
    assert shop.inside(ticket, "ls ~/.rustup/toolchains") == (0, f"1.70.0-{HOST}\n")
    shop.gate.close()


def test_python_versions_are_added_beside_the_users_where_pyenv_and_uv_keep_them(shop, home, monkeypatch):
    monkeypatch.delenv("PYENV_ROOT", raising=False)
    monkeypatch.delenv("UV_PYTHON_INSTALL_DIR", raising=False)
    folders = (".pyenv/versions", ".local/share/uv/python")
    write(home, {f"{folder}/3.12/python": "theirs\n" for folder in folders})
    write(
        home,
        {".pyenv/shims/python": "shim\n", ".pyenv/libexec/pyenv": "program\n", f"{folders[1]}/.lock": ""},
    )
    before, places = listing(home), " ".join(f"~/{folder}" for folder in folders)
    install = f"for d in {places}; do mkdir $d/3.9; echo pinned >$d/3.9/python; touch $d/.lock; done"
    shop.configure(f'[runner]\nsetup = "set -e; {install}; echo new >>~/.pyenv/shims/python"')
    ticket, _ = shop.start()
    script = f"for d in {places}; do rm -f $d/3.12/python 2>&-; cat $d/*/python; done; cat ~/.pyenv/[ls]*/*"
    assert shop.inside(ticket, script)[1].split() == [*["theirs", "pinned"] * 2, "program", "shim", "new"]
    assert listing(home) == before
