"""How often each flag and signal is raised on honest work.

    python -m tests.benchmarks.flags_replay [--repo PATH]... [--releases OLD NEW...]... [--last N]
        [--behind N] [--list]

A repository is replayed commit by commit along its first parents. Releases, as folders, are replayed file by
file. Each step is judged as a revision whose ticket was started N landings earlier, and then lands as a
ticket. The larger N is, the more honest edits `undoes-landed` has to tell from a stale clone's.
"""

import argparse
import statistics
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

from gatekeeper.policy.names import FLAGS, LOOKED_FOR
from tests.benchmarks.scratch import scratch
from tests.support.flag_bench import FlagBench


def repository_steps(bench, last, path):
    def git(*args):
        return subprocess.run(["git", "-C", path, *args], check=True, capture_output=True, text=True).stdout

    objects = git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    Path(bench.gate.layout.repo, "objects", "info", "alternates").write_text(objects)
    bench.gate.git.run("update-ref", "refs/heads/replayed", git("rev-parse", "HEAD").strip())
    bench.main, *commits = git("rev-list", "--first-parent", "--reverse", "HEAD").split()[-last - 1 :]
    for commit in commits:
        yield commit[:10], commit


def release_steps(bench, _last, *folders):
    bench.seed(read_folder(folders[0]))
    for old, new in pairwise(map(read_folder, folders)):
        for path in sorted(old.keys() | new.keys()):
            if old.get(path) != new.get(path):
                yield path, bench.commit(bench.main, {path: new.get(path)})


def read_folder(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def replay(steps_of, sources, options):
    """For each step, how often it raised each code."""
    raised, tips = [], []
    with scratch() as folder:
        bench = FlagBench(folder / "bench")
        for name, commit in steps_of(bench, options.last, *sources):
            tips.append(bench.main)
            flags = bench.flags(commit, started=tips[-options.behind - 1 :][0], among=LOOKED_FOR)
            raised.append(Counter(flag.code for flag in flags))
            for flag in flags if options.list else ():
                print(f"  {name}: {flag.code} {flag.path}:{flag.line} {flag.reason}")
            bench.note_landing(bench.main, commit)
            bench.main = commit
    return raised


def report(name, raised):
    signals = [sum(times for code, times in step.items() if code not in FLAGS) for step in raised] or [0]
    print(f"{name}: {len(raised)} steps, with a median of {statistics.median(signals):g} signals")
    for code in LOOKED_FOR:
        if code not in ("run-failed", "unfinished", "out-of-scope"):  # these depend on a run or a ticket
            steps = sum(code in step for step in raised)
            print(f"  {code:18} {steps:4} {steps / max(len(raised), 1):7.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repo", action="append", default=[], nargs=1, metavar="PATH")
    parser.add_argument("--releases", action="append", default=[], nargs="+", metavar="FOLDER")
    parser.add_argument("--last", type=int, default=1_000_000, metavar="N", help="commits of each repository")
    parser.add_argument("--behind", type=int, default=10, metavar="N")
    parser.add_argument("--list", action="store_true", help="print each flag, to judge it true or false")
    options = parser.parse_args()
    jobs = [(repository_steps, sources) for sources in options.repo]
    jobs += [(release_steps, sources) for sources in options.releases]
    all_raised = []
    for steps_of, sources in jobs or [(repository_steps, ["."])]:
        raised = replay(steps_of, sources, options)
        report(" to ".join(sources), raised)
        all_raised += raised
    report("In all", all_raised)


if __name__ == "__main__":
    main()
