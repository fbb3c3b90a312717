"""Git LFS through the whole gate, with the real git-lfs."""

import base64
import hashlib
import random
import shutil
import socket
from functools import partial
from pathlib import Path

import pytest

from gatekeeper.repo.lfs import ContentStore, Pointer, read_pointer
from gatekeeper.runs.prompts import review_prompt
from gatekeeper.store.tickets import get_ticket
from gatekeeper.upkeep import lfs as upkeep_lfs
from tests.support.forge import Forge
from tests.support.programs import require
from tests.support.workbench import Workbench
from tests.support.world import World

RULES = "".join(f"*.{kind} filter=lfs diff=lfs merge=lfs -text\n" for kind in ("bin", "csv", "png"))
OLD, MODEL, NEW = (random.Random(seed).randbytes(3000) for seed in range(3))
TABLE, MADE = "name,price\napple,1\n", "made\n"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
TOKEN = "ghp_" + "".join(random.Random(1).choices("abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNP23456789", k=36))
NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}


def pointer(content):
    content = content if isinstance(content, bytes) else content.encode()
    return Pointer(hashlib.sha256(content).hexdigest(), len(content))


def stored(repo, content):
    return ContentStore(repo).path(pointer(content).oid)


def holds(repo, *contents):
    return all(ContentStore(repo).is_intact(pointer(content)) for content in contents)


def spoil(path):
    """Its size stays."""
    size = path.stat().st_size
    path.unlink()
    path.write_bytes(b"x" * size)


def flags(world, name):
    return {
        (one["code"], one["path"]) for one in world.json("ticket", "show", name)["revisions"][-1]["flags"]
    }


def project(root):
    require("git-lfs")
    world = World(root)
    world.checkout.mkdir(parents=True)
    world.git("init", "-q")
    world.git("lfs", "install", "--local")
    world.commit({".gitattributes": RULES, "model.bin": OLD, "prices.csv": TABLE, "logo.png": PNG + b"old"})
    world.commit({"model.bin": MODEL})
    return world


def forge_for(world):
    shutil.copytree(world.gate / "lfs", world.root / "forge.git" / "lfs")
    return Forge(world)


@pytest.fixture(scope="module")
def installed(session_home, tmp_path_factory):
    world = project(tmp_path_factory.mktemp("lfs"))
    world.cli("install", world.gate, "--from", world.checkout)
    world.configure(agents__shell__command=["sh", "-e"], runner__agent="shell")
    return world


@pytest.fixture
def world(installed, home, tmp_path):
    copy = installed.copy_to(tmp_path / "a project")
    copy.git("lfs", "install", "--skip-repo")
    copy.push = partial(copy.try_git, "push", "gate")  # git-lfs takes no bare path with a space in it
    yield copy
    copy.end_dispatcher()


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("{version}\noid sha256:{oid}\nsize 12\n", 12),
        ("{version}\r\noid sha256:{oid}\r\nsize 12\r\n", 12),
        ("{version}\noid sha256:{oid}\nsize 12\nimport os\n", None),
        ("{version}\next-0-x any text\noid sha256:{oid}\nsize 12\n", None),
        ("{version}\noid sha256:../{oid}\nsize 12\n", None),
        ("Like this:\n{version}\noid sha256:{oid}\nsize 12\n", None),
    ],
)
def test_a_pointer_has_no_room_for_anything_else(text, size):
    blob = text.format(version="version https://git-lfs.github.com/spec/v1", oid="a" * 64).encode()
    assert read_pointer(blob) == (size and Pointer("a" * 64, size))


def test_an_agents_files_are_checked_land_and_go_upstream(world):
    assert holds(world.gate, OLD, MODEL)
    forge = forge_for(world)
    sums = f"{pointer(MODEL).oid}  model.bin\n{pointer(MADE).oid}  new dir/新.bin\n"
    check = (
        f"printf '{sums}' | sha256sum -c && grep -q pear prices.csv && touch *.bin && git diff --exit-code"
    )
    world.configure(checks__tests__run=check)
    world.cli("ticket", "new", "Work")
    idle = 'touch *.bin *.csv; test -z "$(git status --porcelain)"; grep -q apple prices.csv'
    world.cli("run-agent", "T-1", idle)
    assert world.blockers("T-1") == ["no-revision"]
    work = "echo pear,2 >> prices.csv; git commit -qam Pear; mkdir 'new dir'; echo made > 'new dir/新.bin'"
    world.cli("run-agent", "T-1", work)
    assert flags(world, "T-1") == set()
    assert "+pear,2" in world.cli("diff", "T-1").out
    assert [line for line in world.log() if "clone.disarmed" in line.values()] == []
    world.approve("T-1", "--merge")
    assert world.show("new dir/新.bin") + "\n" == pointer("made\n").text().decode()
    world.git("remote", "add", "origin", str(forge.repo))  # which git-lfs asks first
    world.git("pull", "-q", "gate", "main")
    assert (world.checkout / "new dir/新.bin").read_text() == MADE
    world.cli("upstream", "publish")
    assert holds(forge.repo, "made\n", TABLE + "pear,2\n")

    forge.git("lfs", "install", "--local")
    forge.land({"model.bin": NEW})
    world.cli("upstream", "pull")
    assert Path(world.json("ticket", "new", "Next")["clone"], "model.bin").read_bytes() == NEW


def test_nothing_in_a_clone_redirects_or_spoils_content(world, tmp_path):
    clone, ran = Path(world.json("ticket", "new", "Work")["clone"]), tmp_path / "ran"
    forge = forge_for(world)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        world.write({".lfsconfig": f"[lfs]\nurl = {url}\nfetchexclude = *\n", "new.bin": NEW}, clone)
        for key, value in {"lfs.storage": tmp_path / "other", "filter.lfs.process": f"touch {ran}"}.items():
            world.git("config", key, str(value), cwd=clone)
        stored(clone / ".git", MODEL).write_bytes(b"x" * len(MODEL))
        world.configure(checks__tests__run=f"echo '{pointer(NEW).oid}  new.bin' | sha256sum -c")
        world.cli("submit", "T-1")
        world.cli("check", "T-1")
        world.approve("T-1", "--accept=sensitive-path", "--merge")
        world.cli("upstream", "publish")
        assert holds(world.gate, MODEL, NEW) and holds(forge.repo, NEW) and not ran.exists()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_clone_follows_the_branch_and_gets_both_sides_of_a_conflict(world):
    clone = Path(world.json("ticket", "new", "Work")["clone"])
    world.write({"prices.csv": "mine\n"}, clone)
    world.git("commit", "-qam", "Mine", cwd=clone)
    world.git("push", "-q", cwd=clone)
    world.commit({"model.bin": NEW, "prices.csv": "theirs\n"})
    world.accepted("HEAD:refs/for/main")
    world.approve("T-2", "--merge")
    assert "prices.csv" in world.try_cli("ticket", "update", "T-1").text
    assert (clone / "model.bin").read_bytes() == NEW
    sides = set()
    for side in ("--ours", "--theirs"):
        world.git("checkout", side, "prices.csv", cwd=clone)
        sides.add((clone / "prices.csv").read_text())
    assert sides == {"mine\n", "theirs\n"}
    world.write({"prices.csv": "both\n"}, clone)
    world.cli("submit", "T-1")
    world.approve("T-1", "--merge")
    assert read_pointer(world.show("prices.csv").encode()) == pointer("both\n") and holds(
        world.gate, "both\n"
    )


def test_work_is_saved_with_its_content_by_backup_and_gc(world, tmp_path, monkeypatch):
    clone = Path(world.json("ticket", "new", "Work")["clone"])
    world.write({"stashed.bin": b"stashed"}, clone)
    world.git("stash", "-qu", cwd=clone)
    world.write({"staged.bin": NEW}, clone)
    world.git("add", ".", cwd=clone)
    stored(clone / ".git", NEW).unlink()  # as by `git lfs prune`
    spoil(stored(world.gate, OLD))
    backup = world.json("backup", tmp_path / "copy.git")
    assert holds(tmp_path / "copy.git", MODEL, NEW) and backup["damaged_lfs"] == [pointer(OLD).oid]

    with ContentStore(world.gate).receiving(pointer("unused").oid) as file:
        file.write(b"unused")
    world.cli("ticket", "close", "T-1")
    assert "lfs-content" not in [item["kind"] for item in world.json("gc")["freed"]] and not clone.exists()
    monkeypatch.setattr(upkeep_lfs, "GRACE_SECONDS", -60)
    for options, is_kept in ((["--dry-run"], True), ([], False)):
        assert [(item["kind"], item["bytes"]) for item in world.json("gc", *options)["freed"]] == [
            ("lfs-content", 6)
        ]
        assert holds(world.gate, "unused") == is_kept
    assert "lfs-content" in [share["kind"] for share in world.json("gc", "--dry-run")["space"]]
    assert holds(world.gate, MODEL, NEW, "stashed") and stored(world.gate, OLD).exists()


def test_review_sees_the_content(world):
    large = b"\0" * 20_000_001
    table = TABLE + "pear,2\n" * 5 + f"token,{TOKEN}\nfig,3\n"
    files = {"prices.csv": table, "logo.png": PNG + b"new", "large.bin": large}
    world.commit({"gone.csv": f"ghp_{TOKEN[:3:-1]}\n"})
    world.commit({**files, "gone.csv": None, "no-rule.txt": pointer(MODEL).text(), "empty.bin": b""})
    world.accepted("HEAD:refs/for/main")
    assert stored(world.gate, large).stat().st_nlink == 1  # and so not the pusher's own file
    secrets = {("secret", path) for path in ("prices.csv", "gone.csv", "large.bin")}
    assert flags(world, "T-1") == {*secrets, ("large-file", "no-rule.txt")}
    shown = world.cli("diff", "T-1").out
    assert " apple,1\n+pear,2" in shown and "20,000,001 bytes" in shown and "oid sha256" not in shown
    with Workbench(world) as bench:
        reader = bench.client("reader", "read")
        page, logo = (reader.get(f"/tickets/T-1/{part}").text for part in ("review", "file?index=2"))
    assert "apple,1" in page and "in Git LFS" in page
    assert all(base64.b64encode(PNG + side).decode() in logo for side in (b"old", b"new"))
    world.cli("review", "T-1", "--request-changes", "--at", "prices.csv:9", "-m", "Not this one.")
    with world.open() as gate:
        prompt = review_prompt(gate, get_ticket(gate, "T-1")).text
    assert "9  fig,3" in prompt and "token," in prompt and TOKEN not in prompt


def test_no_rule_lands_an_lfs_file_without_a_person(world):
    world.configure(rules__data__paths=["*.csv"], rules__data__approvals=0, rules__data__max_lines=10)
    world.commit({"prices.csv": TABLE + "pear,2\n" * 50})
    world.accepted("HEAD:refs/for/main")
    assert "Git LFS" in world.refused("not-approved", "HEAD:main").err


def test_content_must_be_there_to_submit_and_to_land(world):
    world.commit({"new.bin": NEW})
    world.commit({"new.bin": b"newer"})
    world.git("lfs", "push", "--object-id", "gate", pointer("newer").oid)
    world.refused("lfs-missing", "--no-verify", "HEAD:refs/for/main")  # that of the first commit
    stored(world.gate, NEW).parent.mkdir(parents=True, exist_ok=True)
    stored(world.gate, NEW).write_bytes(b"x" * len(NEW))
    refusal = world.refused("lfs-missing", "--no-verify", "HEAD:refs/for/main").err
    world.obey("next: " + refusal.partition("submit again: ")[2])
    world.accepted("--no-verify", "HEAD:refs/for/main")
    world.approve("T-1")

    spoil(stored(world.gate, NEW))
    world.refused("lfs-missing", "--no-verify", "HEAD:main")
    assert world.blockers("T-1") == ["lfs-missing"]
    with world.open() as gate, gate.transaction():  # as a revision from before the upgrade
        gate.db.execute("DELETE FROM lfs_files")
        gate.db.execute("DELETE FROM lfs_scans")
    world.refused("lfs-missing", "--no-verify", "HEAD:main")
    world.git("lfs", "push", "--object-id", "gate", pointer(NEW).oid)
    world.accepted("--no-verify", "HEAD:main")


def test_a_pointer_that_misstates_a_size_costs_the_gate_nothing(world):
    world.commit({"lie.txt": Pointer(pointer(MODEL).oid, 7).text()})
    world.accepted("--no-verify", "HEAD:refs/for/main")
    world.commit({".gitattributes": RULES + "lie.txt filter=lfs\n"})
    world.refused("lfs-missing", "--no-verify", "HEAD:refs/for/T-1")
    assert holds(world.gate, MODEL)


def test_a_check_waits_for_real_content(world):
    world.configure(checks__tests__run="grep -q apple prices.csv")
    name = world.ticket({"a.txt": "a\n"})
    stored(world.gate, TABLE).unlink()
    assert "prices.csv is a Git LFS pointer" in world.try_cli("check", name).text
    assert "lfs" in [warning["code"] for warning in world.json("doctor")["warnings"]]
    world.cli("install")
    world.cli("check", name)


def test_http_carries_content_by_the_same_roles(world, tmp_path):
    with Workbench(world) as bench:
        reader, member = bench.remote("reader", "read"), bench.remote("member", "push")
        world.git("clone", "-q", reader, str(copy := tmp_path / "copy"), env=NO_PROMPT)
        assert (copy / "model.bin").read_bytes() == MODEL
        world.commit({"new.bin": NEW}, cwd=copy)
        refusal = world.try_git("lfs", "push", "origin", "main", cwd=copy, env=NO_PROMPT)
        assert "[forbidden]" in refusal.text and not stored(world.gate, NEW).exists()
        world.git("remote", "set-url", "origin", member, cwd=copy)
        world.git("push", "origin", "HEAD:refs/for/main", cwd=copy, env=NO_PROMPT)
        assert holds(world.gate, NEW) and world.state("T-1") == "open"

        world.configure(limits__pack_size=100_000)
        objects, oid = "/auth.git/info/lfs/objects", pointer("wanted").oid
        nobody, reads, pushes = bench.client(), bench.client("reader", "read"), bench.client("member", "push")
        ask = {"operation": "upload", "objects": [{"oid": oid, "size": 100_001}]}
        for status, reply in [
            (401, nobody.get(f"{objects}/{pointer(MODEL).oid}")),
            (401, nobody.post(f"{objects}/batch", json=ask)),
            (403, reads.put(f"{objects}/{oid}", content=b"wanted")),
            (422, pushes.put(f"{objects}/{oid}", content=b"forged")),
            (422, pushes.put(f"{objects}/{pointer(MODEL).oid}", content=b"forged")),
            (413, pushes.put(f"{objects}/{oid}", content=b"x" * 100_001)),
            (404, pushes.get(f"{objects}/{oid}")),
            (404, pushes.put(f"{objects}/config", content=b"x")),
            (400, pushes.post(f"{objects}/batch", content=b"[")),
            (400, pushes.post(f"{objects}/batch", json={**ask, "objects": [{"oid": "../x", "size": 1}]})),
        ]:
            assert reply.status_code == status, reply.request
        assert pushes.post(f"{objects}/batch", json=ask).json()["objects"][0]["error"]["code"] == 422
        assert holds(world.gate, MODEL) and not list((world.gate / "lfs" / "tmp").iterdir())

        world.cli("install", tmp_path / "second.git", "--from", reader, cwd=tmp_path)
        assert holds(tmp_path / "second.git", OLD, MODEL)


def test_install_wants_the_branchs_content_and_names_what_history_lacks(tmp_path):
    world = project(tmp_path)
    stored(world.checkout / ".git", OLD).unlink()
    spoil(stored(world.checkout / ".git", MODEL))
    assert "model.bin" in world.fails("lfs", "install", world.gate, "--from", world.checkout).err
    assert not world.gate.exists()
    stored(world.checkout / ".git", MODEL).write_bytes(MODEL)
    notes = world.json("install", world.gate, "--from", world.checkout)["notes"]
    assert "lfs" in [note["code"] for note in notes] and holds(world.gate, MODEL)


def test_upstream_without_the_content_or_with_its_own_server(world):
    forge, before = forge_for(world), world.tip()
    server = world.root / "server.git"
    world.git("init", "-q", "--bare", str(server))
    forge.commit({"lost.bin": pointer("lost").text()})
    theirs = forge.push("--no-verify", "HEAD:main")
    assert "lost.bin" in world.fails("lfs", "upstream", "pull").err and world.tip() == before
    assert "lost.bin" in world.cli("upstream", "pull", "--accept-pointers").out and world.tip() == theirs

    forge.commit({".lfsconfig": f"[lfs]\nurl = file://{server}\n", "new.bin": NEW})
    forge.git("lfs", "push", "--object-id", "origin", pointer(NEW).oid)
    forge.push("--no-verify", "HEAD:main")
    world.obey("next: " + world.fails("lfs-server", "upstream", "pull").err.partition("server: ")[2])
    world.cli("upstream", "pull")
    assert holds(world.gate, NEW)
