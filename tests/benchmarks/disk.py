"""The disk that ten tickets take, against release 0.1: python -m tests.benchmarks.disk [PACKAGES_MB]

The project has a history of 300 MB. Its set-up is a real `npm ci`, from a server on loopback. Each ticket gets a run
and a check. All of the gate and its clones counts, and a file with two names counts once.
"""

import functools
import http.server
import io
import json
import os
import random
import shutil
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.scratch import scratch
from tests.installed.test_upgrade import RELEASED
from tests.support.programs import require
from tests.support.world import World

ROOT = Path(__file__).parents[2]
TICKETS, HISTORY_MB, PACKAGES_MB, LIMIT = 10, 300, 60, 0.4
SETTINGS = {
    "agents.sh.command": '["sh", "-c", "echo $$ $PWD > change.txt"]',
    "runner.agent": "sh",
    "runner.setup": "npm ci --no-audit --no-fund",
    "checks.tests.run": "npm test",
}


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def packages(folder, megabytes):
    """Gives each one's address. Each unpacks to 2 MB, four times its download, as real ones do."""
    folder.mkdir()
    chance, names = random.Random(1), [f"package{number}" for number in range(megabytes // 2)]
    for name in names:
        files = {f"{n}.js": b"//" + chance.randbytes(12_500).hex().encode() * 2 for n in range(40)}
        files["package.json"] = json.dumps({"name": name, "version": "1.0.0"}).encode()
        with tarfile.open(folder / f"{name}.tgz", "w:gz") as archive:
            for path, content in files.items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Quiet, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {name: f"http://127.0.0.1:{server.server_port}/{name}.tgz" for name in names}
        server.shutdown()


def make_project(world, dependencies):
    world.checkout.mkdir(parents=True)
    world.git("init", "-q", "--template=")
    world.git("config", "core.compression", "0")
    world.write({".gitattributes": "*.bin -delta\n", ".gitignore": "node_modules\n"})
    for number in range(HISTORY_MB // 5):
        world.commit({"asset.bin": random.Random(number).randbytes(5_000_000)})
    scripts = {"test": "node -e \"require('package0/0.js')\""}
    world.write({"package.json": json.dumps({"scripts": scripts, "dependencies": dependencies})})
    lock = (require("npm"), "install", "--package-lock-only", "--no-audit", "--no-fund")
    subprocess.run(lock, cwd=world.checkout, check=True, capture_output=True)
    world.commit({})
    world.git("repack", "-adq")


def megabytes_used(world, source, settings):
    def command(*words):
        argv, env = [sys.executable, "-m", "gatekeeper", *words], {**os.environ, "PYTHONPATH": str(source)}
        done = subprocess.run(argv, cwd=world.checkout, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    command("install", world.gate)
    for setting in settings.items():
        command("config", "set", *setting)
    while source == ROOT and json.loads(command("queue", "--json"))["jobs"]:
        time.sleep(0.5)
    for number in range(1, TICKETS + 1):
        command("ticket", "new", "A change")
        command("run-agent", f"T-{number}", "Change a line")
        command("check", f"T-{number}")
    folders = (world.gate, world.gate.with_suffix(".clones"))
    assert len(list(folders[1].glob("T-*/node_modules/package0"))) == TICKETS
    assert (folders[1] / ".history").exists() == (source == ROOT), "the other version ran"
    total = subprocess.run(["du", "-skc", *folders], check=True, capture_output=True).stdout.split()[-2]
    for folder in folders:
        shutil.rmtree(folder)
    world.git("remote", "remove", "gate")
    return int(total) * 1024 / 1e6


def main():
    size = int(sys.argv[1]) if sys.argv[1:] else PACKAGES_MB
    with scratch() as folder, packages(folder / "packages", size) as dependencies:
        archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, check=True, capture_output=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
            source.extractall(folder / "released", filter="data")
        (Path.home() / ".npmrc").write_text("update-notifier=false\n")
        world = World(folder / "world")
        make_project(world, dependencies)
        now = megabytes_used(world, ROOT, SETTINGS | {"checks.tests.cache": '["~/.npm"]'})
        print(f"now          {now:6,.0f} MB", flush=True)
        before = megabytes_used(world, folder / "released", SETTINGS)
        print(f"release 0.1  {before:6,.0f} MB")
    print(f"{TICKETS} tickets take {now / before:.2f}x the disk; the target is at most {LIMIT}x")
    return int(now / before > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
