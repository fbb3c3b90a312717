"""Installs what the tests need, then runs them. Arguments go to pytest.

    python3 .ci/test.py [--install-only | --all | pytest arguments]

With no argument it leaves out the tests in long-tests.txt, so that two cores finish in about a quarter of an hour.
Python packages go into .venv and agent programs into .tools, with Temporal's server and the newest git from
conda-forge where there is micromamba. System programs come from apt where there is one.
A test whose program is still missing is skipped, except in CI, where it fails.
"""

import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TOOLS = ROOT / ".tools"
DEBIAN_PACKAGES = {
    "bwrap": "bubblewrap",
    "rg": "ripgrep",
    "chromium": "chromium",
    "git-lfs": "git-lfs",
    "gpg": "gnupg",
    "ip": "iproute2",
    "nginx": "nginx",
    "npm": "npm",
    "openssl": "openssl",
    "ssh-keygen": "openssh-client",
    "strace": "strace",
}
CONDA_PACKAGES = {"temporal": "temporalio-cli", "git": "git"}
AGENTS = {
    "opencode-ai": "1.19.5",
    "@agentclientprotocol/claude-agent-acp": "0.49.0",
    "@agentclientprotocol/codex-acp": "2.13.0",
    "@google/gemini-cli": "0.72.0",
}


def run(*command):
    print("+", *(word for word in command if not str(word).startswith("--deselect=")), flush=True)
    return subprocess.run(command, cwd=ROOT).returncode == 0


def install_system_programs():
    missing = [package for program, package in DEBIAN_PACKAGES.items() if not shutil.which(program)]
    if not missing:
        return
    if shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        if run(*apt, "update") and run(*apt, "install", "-y", "--no-install-recommends", *missing):
            return
    print(f"Could not install: {' '.join(missing)}. Install them to run every test.", file=sys.stderr)


def install_python_packages():
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    if not run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test,lint]"):
        sys.exit("Could not install the Python packages.")
    # Tests start thousands of processes, and with PYTHONDONTWRITEBYTECODE each would compile the source again.
    run(PYTHON, "-m", "compileall", "-q", "gatekeeper")


def install_agents():
    wanted = [f"{name}@{version}" for name, version in AGENTS.items()]
    stamp = TOOLS / "installed.txt"
    if not (npm := shutil.which("npm")) or (stamp.exists() and stamp.read_text().split() == wanted):
        return
    if not run(npm, "install", "--prefix", TOOLS, "--no-save", "--no-audit", "--no-fund", *wanted):
        sys.exit("Could not install the agent programs.")
    stamp.write_text("\n".join(wanted))


def install_conda_programs():
    prefix = TOOLS / "conda"
    TOOLS.mkdir(exist_ok=True)
    if all((prefix / "bin" / program).exists() for program in CONDA_PACKAGES):
        return
    create = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"]
    if not (shutil.which("micromamba") and run("micromamba", *create, *CONDA_PACKAGES.values())):
        print(
            f"Could not install Temporal's server and the newest git. Install micromamba to run every test,\n"
            f"or put `temporal` (https://temporal.io/setup) and `git` into {prefix / 'bin'}.",
            file=sys.stderr,
        )


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("gatekeeper needs Python 3.11 or later.")
    with ThreadPoolExecutor() as pool:
        others = [pool.submit(install_python_packages), pool.submit(install_conda_programs)]
        install_system_programs()
        install_agents()
        for each in others:
            each.result()
    if not arguments:
        long = (ROOT / ".ci" / "long-tests.txt").read_text(encoding="utf-8").splitlines()
        print(f"Leaving out the {len(long)} tests in .ci/long-tests.txt. --all runs them too.")
        arguments = [f"--deselect={name}" for name in long]
    if arguments != ["--install-only"]:
        arguments = [word for word in arguments if word != "--all"]
        at_once = str(min(os.cpu_count() * 3 // 2, 12))  # many tests wait for processes that sleep
        sys.exit(not run(PYTHON, "-m", "pytest", "-q", "-n", at_once, "--dist", "worksteal", *arguments))


main(sys.argv[1:])
