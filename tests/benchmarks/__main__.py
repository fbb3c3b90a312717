"""Runs every benchmark, each in a process of its own: `python -m tests.benchmarks [NAME]...`"""

import subprocess
import sys

BENCHMARKS = (
    "push",
    "runner",
    "queue",
    "merge",
    "checks",
    "flags",
    "caches",
    "clone",
    "disk",
    "status",
    "commands",
    "receipts",
    "why",
    "workbench",
    "workers",
)

failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed or missed a target: {', '.join(failed)}" if failed else 0)
