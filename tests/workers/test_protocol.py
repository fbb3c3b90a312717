"""What a worker's token can and cannot do at the gate. The test plays the worker, so no Temporal is needed."""

import subprocess
import sys
import tempfile

import pytest

from gatekeeper import __version__
from gatekeeper.policy.problem import GateError
from gatekeeper.repo.packs import write_pack
from gatekeeper.store.assignments import read_messages
from gatekeeper.store.delegation import Delegation
from gatekeeper.web.app import PAGES
from gatekeeper.web.worker_http import routes
from gatekeeper.workers.mirror import prepare_folder
from tests.support.runs import RunBench
from tests.support.workbench import Workbench
from tests.support.workers import free_port


@pytest.fixture
def server(world):
    with Workbench(world) as server:
        yield server


def machine(server, name, folder="f", process="p"):
    client = server.client(name, "worker")
    client.headers.update({"Gatekeeper-Release": __version__, "Gatekeeper-Process": process})
    client.report = client.post(
        "/worker/report", json={"folder": folder, "slots": 1, "leases": [], "tickets": []}
    )
    return client


def code(response):
    return response.json().get("error", {}).get("code")


def test_the_role_stands_alone(world, server, monkeypatch):
    world.ticket({"a.txt": "a"})
    token = world.json("user", "add", "w1", "--role", "worker")["token"]
    worker, admin = server.client(token=token), server.client("boss", "admin")
    for route in (route for page in PAGES for route in page.routes):
        method = "POST" if "POST" in route.methods else "GET"
        assert worker.request(method, route.path).status_code == 403, route.path
    assert server.client().post("/signin", data={"secret": token, "token": token}).status_code == 401
    assert worker.post("/auth.git/info/lfs/objects/batch").status_code == 403
    for command in ("ls-remote", "push"):
        assert "forbidden" in world.try_git(command, server.remote("w1", "worker"), "HEAD").err
    for route in routes:
        path = route.path.replace("{number:int}", "1")
        assert (code(admin.post(path)), code(server.client().post(path))) == ("forbidden", "sign-in"), path
        assert code(worker.post(path)) == "worker-release"

    start = ("worker", "--url", server.url, "--dir", world.root / "w")
    for secret, refusal in (("", "sign-in"), ("gk_0", "bad-token"), (token, "no-temporal")):
        monkeypatch.setenv("GATEKEEPER_TOKEN", secret)
        world.fails(refusal, *start)
    monkeypatch.setenv("GATEKEEPER_TOKEN", token)
    world.fails("gate-unreachable", "worker", "--url", f"http://127.0.0.1:{free_port()}")
    assert world.try_cli("worker", "--url", "gate.example.com").status == 2
    assert "a host and a port" in world.try_cli("config", "set", "workers.temporal", "http://x").err


def test_only_the_holder_of_a_lease_is_heard(world, server):
    bench = RunBench(world)
    run = bench.run(bench.ticket(), "echo secret > other.txt")
    first, second, gate = machine(server, "w1"), machine(server, "w2"), bench.gate
    assert code(machine(server, "w1", folder="elsewhere").report) == "worker-name-taken"
    task = {"commits": [], "settings": {"version": 1, "protected": []}}
    with Delegation(gate, "run", "a run", task, run=run.id, wanted="w1") as delegation:
        path, batch = f"/worker/assignments/{delegation.id}", {"first": 1, "messages": [{"n": 1}, {"n": 2}]}
        assert [code(each.post(f"{path}/claim")) for each in (second, first, first)] == [
            "lease-lost",
            None,
            None,
        ]
        assert code(second.post(f"{path}/messages", json=batch)) == "lease-lost"
        for sent in (batch, {"first": 2, "messages": [{"n": 2}, {"n": 3}]}, batch):
            first.post(f"{path}/messages", json=sent)
        assert read_messages(gate, delegation.id, 0, to_worker=False) == [{"n": 1}, {"n": 2}, {"n": 3}]
        for body in (b"[", b"[]", b'{"first": "1", "messages": []}', b'{"first": 4, "messages": [1]}'):
            assert code(first.post(f"{path}/messages", content=body)) == "bad-request"

        world.git("init", "-q", "--bare", empty := str(world.root / "empty.git"))
        world.git(
            "unpack-objects", "-q", cwd=empty, data=first.post(f"{path}/code", json={"known": []}).content
        )
        has = [
            world.try_git("cat-file", "-e", each, cwd=empty).status == 0
            for each in (world.tip(), run.snapshot)
        ]
        assert has == [True, False]

        blob = world.git("hash-object", "-w", "--stdin", data=b"x")
        tree = world.git("mktree", data=f"100644 blob {blob}\t.git\n".encode())
        bad, good = world.git("commit-tree", "-m", "Bad", tree), world.commit({"b.txt": "b"})
        work = {"head": None, "merging": [], "sides": [], "ignored": []}

        def send(commit):
            with tempfile.TemporaryFile(buffering=0) as pack:
                write_pack(type(gate.git)(str(world.checkout / ".git")), [commit], [world.tip()], pack)
                refusal = code(first.post(f"{path}/pack", content=pack.read()))
            return refusal, code(first.post(f"{path}/work", json={**work, "files": commit}))

        assert send(bad) == ("bad-objects", "bad-request")
        world.configure(limits__pack_size=100)
        assert send(good) == ("too-large", "bad-request")
        world.configure(limits__pack_size=10_000)
        assert send(good) == (None, None) and gate.git.read_ref(run.ref) == good

        machine(server, "w1", process="restarted")
        assert send(world.commit({"c.txt": "late"})) == ("lease-lost", "lease-lost")
        assert code(first.post(f"{path}/messages", json=batch)) == "lease-lost"
        assert gate.git.read_ref(run.ref) == good
    assert not read_messages(gate, delegation.id, 0, to_worker=False)
    bench.close()


def test_a_folder_serves_one_gate(tmp_path):
    assert prepare_folder(tmp_path, "one") == prepare_folder(tmp_path, "one")
    with pytest.raises(GateError, match="another gate"):
        prepare_folder(tmp_path, "two")


def test_a_gate_without_workers_loads_no_temporal():
    modules = "gatekeeper.web.server, gatekeeper.jobs.work, gatekeeper.jobs.dispatcher, gatekeeper.cli.commands.worker"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True
    )
    assert "gatekeeper.web.relay" in loaded and "temporalio" not in loaded
