"""`why` against `git blame` of the same line, on 100,000 commits: python -m tests.benchmarks.why"""

import statistics
import sys

from gatekeeper.install.installer import install
from gatekeeper.install.options import InstallOptions
from tests.benchmarks.big_gate import fill
from tests.benchmarks.clone import timed
from tests.benchmarks.scratch import scratch
from tests.support.world import World

SEEDED, LANDED, FILES = 98_000, 2_000, 1_000
ROUNDS = 5
LIMIT = 3.0


def long_history(world):
    """Each commit changes the second line of one file. The first lines are as old as the project."""
    stream = []
    for number in range(SEEDED):
        file = number % FILES
        content = f"first line of file {file}\nchange {number}\n"
        stream.append(
            f"commit refs/heads/main\ncommitter Dev <dev@example.com> {1_500_000_000 + number} +0000\n"
            f"data 7\nChange\nM 100644 inline src/{file % 30}/{file}.txt\ndata {len(content)}\n{content}\n"
        )
    world.checkout.mkdir(parents=True)
    world.git("init", "-q", "--template=")
    world.git("fast-import", "--quiet", data="".join(stream).encode())
    world.git("reset", "-q", "--hard")


def main():
    with scratch() as folder:
        world, path = World(folder / "world"), "src/7/7.txt"
        long_history(world)
        install(InstallOptions(repo=str(world.gate), source=str(world.checkout)))
        fill(world, LANDED, 0)
        world.configure(receipts__sign=True)
        view = world.json("why", f"{path}:1", "--branch", "main")
        assert (view["origin"], view["receipt"]["state"]) == ("seed", "signed"), view
        commands = {
            "git blame": ("git", "--git-dir", world.gate, "blame", "-L1,1", "main", "--", path),
            "why": (sys.executable, "-m", "gatekeeper", "--gate", world.gate, "why", f"{path}:1"),
        }
        rounds = [[timed(*command) for command in commands.values()] for _ in range(ROUNDS)]
    blame, why = map(statistics.median, zip(*rounds, strict=True))
    print(f"git blame {blame:5.2f} s\nwhy       {why:5.2f} s  {why / blame:.1f}x  (limit: {LIMIT:g}x)")
    return int(why > LIMIT * blame)


if __name__ == "__main__":
    sys.exit(main())
