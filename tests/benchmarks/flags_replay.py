"""How often each flag is raised on honest work.

    python -m tests.benchmarks.flags_replay [--repo PATH]... [--releases OLD NEW...]... [--behind N] [--list]

A repository is replayed commit by commit along its first parents. Releases, as folders, are replayed file by
file. Each step is judged as a revision whose ticket was started N landings earlier, and then lands as a
ticket. The larger N is, the more honest edits `undoes-landed` has to tell from a stale clone's.
"""

import argparse
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

from gatekeeper.policy.names import FLAGS
from tests.benchmarks.scratch import scratch
from tests.support.flag_bench import FlagBench


def repository_steps(bench, path):
    def git(*args):
        return subprocess.run(["git", "-C", path, *args], check=True, capture_output=True, text=True).stdout

    git("push", "--quiet", "--no-verify", bench.gate.layout.repo, "HEAD:refs/heads/replayed")
    bench.main, *commits = git(
        "--git-dir", bench.gate.layout.repo, "rev-list", "--first-parent", "--reverse", "replayed"
    ).split()
    for commit in commits:
        yield commit[:10], commit


def release_steps(bench, *folders):
    bench.seed(read_folder(folders[0]))
    for old, new in pairwise(map(read_folder, folders)):
        for path in sorted(old.keys() | new.keys()):
            if old.get(path) != new.get(path):
                yield path, bench.commit(bench.main, {path: new.get(path)})


def read_folder(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def replay(steps_of, sources, options):
    """The number of steps, and how many of them raised each flag."""
    raised, tips = Counter(), []
    with scratch() as folder:
        bench = FlagBench(folder / "bench")
        for name, commit in steps_of(bench, *sources):
            tips.append(bench.main)
            flags = bench.flags(commit, started=tips[-options.behind - 1 :][0])
            raised.update({flag.code for flag in flags})
            for flag in flags if options.list else ():
                print(f"  {name}: {flag.code} {flag.path}:{flag.line} {flag.reason}")
            bench.note_landing(bench.main, commit)
            bench.main = commit
    return len(tips), raised


def report(name, steps, raised):
    print(f"{name}: {steps} steps")
    for code in FLAGS:
        if code not in ("run-failed", "out-of-scope"):  # these depend on a run and on a ticket
            print(f"  {code:18} {raised[code]:4} {raised[code] / max(steps, 1):7.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repo", action="append", default=[], nargs=1, metavar="PATH")
    parser.add_argument("--releases", action="append", default=[], nargs="+", metavar="FOLDER")
    parser.add_argument("--behind", type=int, default=10, metavar="N")
    parser.add_argument("--list", action="store_true", help="print each flag, to judge it true or false")
    options = parser.parse_args()
    jobs = [(repository_steps, sources) for sources in options.repo]
    jobs += [(release_steps, sources) for sources in options.releases]
    all_steps, all_raised = 0, Counter()
    for steps_of, sources in jobs or [(repository_steps, ["."])]:
        steps, raised = replay(steps_of, sources, options)
        report(" to ".join(sources), steps, raised)
        all_steps, all_raised = all_steps + steps, all_raised + raised
    report("In all", all_steps, all_raised)


if __name__ == "__main__":
    main()
