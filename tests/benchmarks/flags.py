"""How long flags take as a change grows: python -m tests.benchmarks.flags

Each size is timed in a new process, so imports and loading the secret rules are included, as in a submit.
"""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

from gatekeeper.flags import find_flags
from gatekeeper.store.gate import Gate
from tests.benchmarks.scratch import scratch
from tests.support.flag_bench import FlagBench, github_token

SIZES = (1, 250, 500, 1000, 2000, 4000)
REPEATS = 3
LIMIT_SECONDS = 5


def project(files, version):
    """Modules and their tests, 200 lines each. A version changes one line in ten."""
    tree = {}
    for n in range(files):
        values = [f"{n}, {k}, {version if k % 5 < 2 else 0}" for k in range(50)]
        if n % 3 == 2:
            body = (
                f"def test_{n}_{k}():\n    got = run({v})\n    assert got == {k}\n\n"
                for k, v in enumerate(values)
            )
            tree[f"tests/part{n // 50}/test_{n}.py"] = "".join(body)
        else:
            body = (
                f'def step_{k}(password):\n    """Does a step."""\n    return run({v}, password)\n\n'
                for k, v in enumerate(values)
            )
            tree[f"src/part{n // 50}/module_{n}.py"] = "".join(body)
    return tree


def timed(path, revision):
    with Gate(path, "dev") as gate:
        wall, cpu = time.perf_counter(), time.process_time()
        flags = find_flags(gate, branch="main", scope=("src", "tests"), **revision)
        return time.perf_counter() - wall, time.process_time() - cpu, len(flags)


def measure(files, change):
    with scratch() as folder:
        bench = FlagBench(gate := folder / "bench")
        started = bench.seed(project(files, 1))
        for number in range(20):
            bench.land({f"docs/{number}.md": f"Page {number}\n"})
        commit = bench.commit(bench.main, change)
        revision = {"base": bench.main, "tip": bench.main, "commit": commit, "previous_base": started}
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            runs = [pool.submit(timed, gate, revision).result() for _ in range(REPEATS)]
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def main():
    print(f"{'files':>12} {'seconds':>8} {'cpu':>6} {'flags':>6}")
    print("{:>12} {:8.2f} {:6.2f} {:6}".format("1, plain", *measure(1, {"src/new.py": "x = 1\n"})))
    results = {}
    for files in SIZES:
        results[files] = measure(files, project(files, 2) | {"src/key.py": f'key = "{github_token()}"\n'})
        print("{:12} {:8.2f} {:6.2f} {:6}".format(files, *results[files]))
    each = {files: (results[files][1] - results[1][1]) / files for files in (1000, 4000)}
    print(f"1,000 files: {results[1000][0]:.2f} s (limit {LIMIT_SECONDS} s)")
    print(f"Cost of a file at 4,000 files against 1,000: {each[4000] / each[1000]:.2f}x (linear is 1)")


if __name__ == "__main__":
    main()
