import json
import os
import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from gatekeeper.clones import workspace
from gatekeeper.core.config import SandboxConfig
from gatekeeper.sandbox.probe import probe
from tests.support.programs import require
from tests.support.sandbox import git, refusal, write


def program(path, script):
    write(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)
    return path


def on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


def visible(shop, ticket, paths, **options):
    script = "".join(f"test -e {word} && echo {word};" for word in map(shlex.quote, map(str, paths)))
    return [Path(line) for line in shop.inside(ticket, script, **options)[1].splitlines()]


@pytest.mark.parametrize("opened", [False, True], ids=["by default", "below a shared folder"])
def test_the_gate_other_clones_the_checkout_and_keys_are_out_of_reach(shop, home, opened):
    write(home, {".ssh/id_dummy": "x", ".cargo/credentials.toml": "x", ".cargo/bin/tool": "x"})
    (ticket, clone), (other, other_clone) = shop.start(), shop.start()
    shop.inside(other, "touch ~/mine")
    shop.configure(sandbox=f'write = ["{shop.root}"]' if opened else "")
    private = [
        *(shop.gate.layout.database, shop.gate.layout.config, shop.repo / "refs", shop.checkout / "app.txt"),
        *(other_clone, workspace.agent_data(shop.gate, other), home / "mine"),
        workspace.agent_data(shop.gate, ticket).parent / "notes.json",
        *(home / ".ssh", home / ".cargo/credentials.toml"),
    ]
    shared = [clone / "app.txt", home / ".cargo/bin/tool"]
    assert visible(shop, ticket, private + shared) == shared


def test_an_agent_can_neither_approve_itself_nor_move_main(shop):
    ticket, _ = shop.start()
    shop.submit(ticket, shop.propose({"a": "x"}))
    before, gate = git(shop.repo, "for-each-ref"), shlex.quote(str(shop.repo))
    source = [Path(workspace.__file__).parents[1]]
    for attempt in (
        f"GATEKEEPER_ACTOR=dev {sys.executable} -m gatekeeper --gate {gate} review T-1 --approve",
        f"git commit -q --allow-empty -m Mine && git --git-dir {gate} update-ref refs/heads/main HEAD",
        f"rm ~/.gitconfig; git push {gate} HEAD:main",
        f"git rev-parse HEAD > {gate}/refs/heads/main",
    ):
        status, output = shop.inside(ticket, attempt, read=source)
        assert status and "No module named" not in output, output
    assert git(shop.repo, "for-each-ref") == before
    assert shop.gate.db.table("reviews").count == 0


def test_only_harmless_variables_and_settings_get_in(shop, home, monkeypatch):
    write(home, {".npmrc": "registry=https://me:dummy@example.com/\n//example.com/:_authToken=dummy\n"})
    git(home, "config", "--global", "credential.helper", "dummy")
    for name in ("SOME_TOKEN", "SSH_AUTH_SOCK", "GIT_DIR", "MODEL_KEY", "LANG"):
        monkeypatch.setenv(name, "C" if name == "LANG" else "dummy")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:dummy@example.com/simple")
    ticket, _ = shop.start()
    _, output = shop.inside(ticket, "env; cat ~/.npmrc; git config --global -l", pass_env=["MODEL_*"])
    lines = output.splitlines()
    assert [line for line in lines if "dummy" in line] == ["MODEL_KEY=dummy"]
    wanted = {"LANG=C", f"HOME={home}", "user.name=Dev", "registry=https://example.com/"}
    assert wanted | {"PIP_INDEX_URL=https://example.com/simple"} <= set(lines)


def test_sockets_are_hidden_and_the_network_can_be_cut(shop, tmp_path_factory):
    ticket, _ = shop.start()
    path = str(tmp_path_factory.mktemp("s") / "socket")
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(path)
        local.listen()
        code = (
            f"from socket import *; print(socket().connect_ex({server.getsockname()}) == 0,"
            f" socket(AF_UNIX).connect_ex({path!r}) == 0)"
        )
        script = shlex.join([sys.executable, "-c", code])
        assert shop.inside(ticket, script) == (0, "True False\n")
        assert shop.inside(ticket, script, network=False) == (0, "False False\n")


def test_what_can_be_written(shop, home):
    write(home, {"login/auth.json": "old", "login/other": "x", "data/file": "x"})
    shop.configure(sandbox='read = ["~/data", "~/absent"]')
    ticket, clone = shop.start()
    script = (
        "for f in work ~/own ~/login/auth.json ~/data/file /usr/dummy; do (echo new >$f) 2>&-; echo $?; done"
    )
    assert shop.inside(ticket, script, write=[home / "login/auth.json"])[1].split() == list("00022")
    assert (home / "login/auth.json").read_text() == (clone / "work").read_text() == "new\n"
    assert not (home / "own").exists()
    assert shop.inside(ticket, "cat ~/own; touch more", read_only_work=True)[1].startswith("new\ntouch: ")


@pytest.mark.parametrize("path", ["relative", "~", "/", "{gate}/hooks", "{gate}"])
def test_a_setting_that_would_open_too_much_is_refused(shop, path):
    ticket, _ = shop.start()
    shop.configure(sandbox=f"write = {json.dumps([path.format(gate=shop.repo)])}")
    assert refusal(shop.inside, ticket, "true").code == "bad-config"


def test_toolchains_on_path_work_without_showing_what_is_around_them(shop, home, monkeypatch):
    modules = shop.checkout / "node_modules"
    write(modules, {"helper/data": "from node\n"})
    program(modules / "tool/bin/cli", f"cat {modules}/helper/data")
    (modules / ".bin").mkdir()
    (modules / ".bin/by-npm").symlink_to("../tool/bin/cli")
    venv = home / ".local/share/pipx/venvs/tool"
    write(venv, {"pyvenv.cfg": "", "lib/data": "from pipx\n"})
    (home / ".local/bin").mkdir()
    (home / ".local/bin/by-pipx").symlink_to(program(venv / "bin/cli", f"cat {venv}/lib/data"))
    program(shop.checkout / "bin/by-project", "echo from the project")
    write(shop.checkout, {"lib/source": "x"})
    write(home, {".local/share/keyring": "x", "lib/notes": "x", "bin/empty": ""})
    folders = (
        modules / ".bin",
        home / ".local/bin",
        shop.checkout / "bin",
        shop.checkout,
        home / "bin",
        home,
    )
    on_path(monkeypatch, *folders)
    ticket, _ = shop.start()

    script = "by-npm; by-pipx; by-project; python -c 'import pytest'"
    assert shop.inside(ticket, script) == (0, "from node\nfrom pipx\nfrom the project\n")
    private = [shop.checkout / "app.txt", shop.checkout / "lib", home / ".local/share/keyring", home / "lib"]
    assert visible(shop, ticket, private) == []


def test_the_real_opencode_starts(shop):
    ticket, _ = shop.start()
    done = workspace.ticket_confinement(shop.gate, ticket).run([require("opencode"), "--version"])
    assert (done.returncode, done.stdout[:2]) == (0, b"1.")


def test_links_that_an_agent_plants_show_and_overwrite_nothing(shop, home, tmp_path):
    write(tmp_path, {"outside/file": "private"})
    write(home, {".cargo/bin/tool": "x"})
    ticket, clone = shop.start()
    own = workspace.agent_data(shop.gate, ticket) / "agent"
    own.mkdir(parents=True)
    (own / ".gitconfig").symlink_to(tmp_path / "outside/file")
    (own / ".cargo").symlink_to(tmp_path / "outside")
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / ".venv/bin/tool").symlink_to(program(tmp_path / "outside/tool", "echo private"))
    done = workspace.ticket_confinement(shop.gate, ticket, command=[str(clone / ".venv/bin/tool")]).run(
        ["tool"]
    )
    assert done.returncode and not done.stdout
    assert sorted(os.listdir(tmp_path / "outside")) == ["file", "tool"]
    assert (tmp_path / "outside/file").read_text() == "private"


def test_an_agents_script_is_readable_and_its_neighbours_are_not(shop, tmp_path):
    write(tmp_path, {"scripts/agent.py": "x", "scripts/other": "x"})
    ticket, _ = shop.start()
    paths = [tmp_path / "scripts/agent.py", tmp_path / "scripts/other"]
    assert visible(shop, ticket, paths, command=["python", str(paths[0])]) == paths[:1]
    assert (
        refusal(workspace.ticket_confinement(shop.gate, ticket).run, ["no-such-agent"]).code == "no-program"
    )


def test_a_script_gets_its_interpreter_or_is_told_what_is_wrong(shop, home):
    ticket, _ = shop.start()
    python = home / "venvs/agent/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parent.parent], check=True)
    script = program(home / "agent", "")

    def start(text, mode=0o755):
        script.write_bytes(text.encode())
        script.chmod(mode)
        return workspace.ticket_confinement(shop.gate, ticket).run([str(script)])

    assert start(f"#!{python}\nimport sys; print(sys.executable)").stdout.decode() == f"{python}\n"
    assert "Windows line endings" in refusal(start, "#!/bin/sh\r\necho\r\n").message
    assert "names /gone/python" in refusal(start, "#!/gone/python -u\n").message
    assert refusal(start, "#!/bin/sh\n", 0o644).next_step == f"chmod +x {script}"


def test_a_linked_git_finds_its_own_files_and_one_that_cannot_start_blames_no_clone(shop, home, monkeypatch):
    ticket, _ = shop.start()
    write(home, {"conda/lib/real-git": require("git")})
    needs_its_install = 'exec "$(cat "$(dirname "$(readlink -f "$0")")/../lib/real-git")" "$@"'
    (home / "links").mkdir()
    (home / "links/git").symlink_to(program(home / "conda/bin/git", needs_its_install))
    on_path(monkeypatch, home / "links")
    assert shop.files(shop.snapshot(ticket)) == {"app.txt"}

    on_path(monkeypatch, program(home / "shims/git", f'exec {home}/conda/bin/git "$@"').parent)
    error = refusal(shop.snapshot, ticket)
    assert (error.code, "conda/bin/git" in error.message) == ("cannot-start", True)


def test_a_sandbox_outlives_the_thread_that_asked_for_it(shop):
    ticket, _ = shop.start()
    confinement, started = workspace.ticket_confinement(shop.gate, ticket), []

    def ask():
        started.append(confinement.spawn(["sh", "-c", "echo up; cat"], stdin=-1, stdout=-1))
        started[0].stdout.readline()

    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()
    assert confinement.run(["true"]).returncode == 0
    with started[0] as process:
        assert process.communicate(b"still here") == (b"still here", None)


@pytest.mark.parametrize("state", ["missing", "forbidden"])
def test_without_bubblewrap_auto_says_so_and_required_refuses(shop, tmp_path, monkeypatch, state):
    (tools := tmp_path / "tools").mkdir()
    (tools / "git").symlink_to(require("git"))
    if state == "forbidden":
        program(tools / "bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    monkeypatch.setenv("PATH", str(tools))
    protection = probe(SandboxConfig())
    assert (protection.state, protection.confined) == (state, False)
    assert ("No permissions" if state == "forbidden" else "not installed") in protection.reason
    ticket = shop.ticket()
    assert refusal(workspace.prepare_clone, shop.gate, ticket).code == "no-sandbox"
    shop.mode = "auto"
    shop.configure()
    workspace.prepare_clone(shop.gate, ticket)
    assert not workspace.ticket_confinement(shop.gate, ticket).confined
    assert shop.inside(ticket, "git branch --show-current") == (0, "T-1\n")
