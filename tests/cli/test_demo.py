import os
import re
import shutil
import signal
import subprocess
import sys

import httpx

from gatekeeper.reports.inbox import inbox, review_queue
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import get_run
from tests.support.runs import PATIENCE, until


def test_the_demo_lands_a_ticket_after_a_real_refusal_and_touches_nothing_else(tmp_path, home):
    folder = tmp_path / "a demo 演示"
    before = sorted(home.rglob("*"))
    done = subprocess.run(["gatekeeper", "demo", folder], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    story = [
        "scripted agent",
        "refused [not-approved]",
        "+def greet(name):",
        "T-1 landed on main",
        "audit is clean",
    ]
    positions = [done.stdout.index(event) for event in story]
    assert positions == sorted(positions)
    assert "def greet" in (folder / "shop" / "shop.py").read_text()
    assert sorted(home.rglob("*")) == before

    again = subprocess.run(["gatekeeper", "demo", folder], cwd=tmp_path, capture_output=True, text=True)
    assert (again.returncode, "[not-empty]" in again.stderr) == (1, True)


def test_the_served_demo_has_tickets_in_every_state_and_can_merge_one(tmp_path):
    folder, printed, programs = tmp_path / "demo", tmp_path / "printed", tmp_path / "bin"
    programs.mkdir()  # a PATH with no Python on it, as after an install with pipx
    for name in ("git", "sh", "bwrap"):
        if found := shutil.which(name):
            (programs / name).symlink_to(found)
    command = [sys.executable, "-m", "gatekeeper", "demo", folder, "--serve", "--port", "0", "--no-browser"]
    with printed.open("w") as output:
        demo = subprocess.Popen(
            command, stdout=output, stderr=output, env={**os.environ, "PATH": str(programs)}
        )
    try:
        until(lambda: "git:  " in printed.read_text() or demo.poll() is not None, 4 * PATIENCE)
        assert demo.poll() is None, printed.read_text()
        url, link = re.search(r"(http\S+)/signin#(\S+)", printed.read_text()).groups()
        with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as client:
            key = client.post("/signin", data={"token": link}).json()["key"]
            client.headers["Authorization"] = f"Bearer {key}"
            until(lambda: 'id="running"' in client.get("/").text)
            sections = re.findall(r'<section id="(\w+)"', client.get("/").text)
            assert sections == ["needs_you", "running", "waiting", "ready", "landed"]
            with Gate(folder / "shop.git") as gate:
                evidence = {entry.id: entry.evidence for entry in review_queue(inbox(gate))}
            assert [name for name, each in evidence.items() if each.riskiest] == ["T-3", "T-6"]
            assert [probe["outcome"] for probe in evidence["T-5"].probes] == ["good", "good"]
            assert list(evidence["T-7"].signals) == ["tests-prove-nothing"]
            client.post("/tickets/T-2/check", data={"name": "tests"})
            until(lambda: "notice busy" not in client.get("/tickets/T-2").text)
            client.post("/tickets/T-2/merge")
            until(lambda: "notice busy" not in client.get("/tickets/T-2").text)
            assert "Landed on main" in client.get("/tickets/T-2/review").text
    finally:
        demo.send_signal(signal.SIGTERM)
        demo.wait(PATIENCE)
    assert demo.returncode == 0, printed.read_text()
    with Gate(folder / "shop.git") as gate:
        assert get_run(gate, "R-11").outcome == "stopped"
