"""A check of a one-line change against a warm checkout: python -m tests.benchmarks.caches [PROJECT]

PROJECT is the folder of a Go or Rust project. Without it, some packages of Go's own library make one, with their
tests. The gate takes the set-up, the check and the cache that `install` proposes.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from gatekeeper.checks.propose import propose
from gatekeeper.core.git import Git
from tests.benchmarks.clone import measured, report
from tests.benchmarks.scratch import scratch
from tests.support.programs import require
from tests.support.world import World

ROUNDS = 5
LIMIT, LIMIT_SECONDS = 1.5, 1
GO_PACKAGES = ("encoding/csv", "net/mail", "text/scanner", "text/tabwriter")
# Go's line must change the binary, or the checkout would reuse its last test result and run nothing.
NEW_LINE = {".go": "func init() {{ println({0}) }}\n", ".rs": "const _ROUND_{0}: u32 = {0};\n"}


def answer(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def project_files(project):
    if project:
        return files_in(project, project)
    library = Path(answer(require("go"), "env", "GOROOT"), "src")
    files = {"go.mod": (library / "go.mod").read_text().partition("require")[0].replace("std", "sample")}
    for package in GO_PACKAGES:
        files |= files_in(library / package, library)
    return files


def files_in(folder, top):
    found = {path.relative_to(top): path for path in folder.rglob("*") if path.is_file()}
    return {
        str(name): path.read_bytes()
        for name, path in found.items()
        if name.parts[0] not in (".git", "target")
    }


def file_to_change(files):
    """The longest source file."""
    sources = [name for name in files if Path(name).suffix in NEW_LINE and "test" not in name]
    return max(sources, key=lambda name: len(files[name]))


def main():
    files = project_files(Path(sys.argv[1]).resolve() if sys.argv[1:] else None)
    if "Cargo.toml" in files:  # rustup would look for its toolchains in the scratch home
        os.environ["PATH"] = f"{answer(require('rustc'), '--print', 'sysroot')}/bin:{os.environ['PATH']}"
    changed = file_to_change(files)
    with scratch() as folder:
        world, plain = World.create(folder / "world", files), folder / "plain"
        proposal = propose(Git(str(world.gate)), world.tip())
        shutil.copytree(world.checkout, plain)
        in_checkout = ("env", "-C", plain, "sh", "-c")
        measured(*in_checkout, proposal.setup)
        report("a cold checkout", measured(*in_checkout, proposal.checks["tests"]))
        world.configure(**proposal.settings())
        while world.jobs():
            time.sleep(0.5)
        check, bare, ours = (sys.executable, "-m", "gatekeeper", "--gate", world.gate, "check"), [], []
        for number in range(ROUNDS + 1):
            change = {changed: files[changed] + NEW_LINE[Path(changed).suffix].format(number).encode()}
            world.write(change, plain)
            bare.append(measured(*in_checkout, proposal.checks["tests"]))
            ours.append(measured(*check, world.ticket(change)))
    report("the first check, with set-up", ours[0])
    baseline, took = report("a warm checkout", *bare[1:]), report("gatekeeper check", *ours[1:])
    allowed = LIMIT * baseline + LIMIT_SECONDS
    print(
        f"a check takes {took / baseline:.2f}x; the target of {LIMIT}x plus {LIMIT_SECONDS} s is {allowed:.2f} s"
    )
    return int(took > allowed)


if __name__ == "__main__":
    sys.exit(main())
