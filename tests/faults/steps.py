"""Names for the moments at which a process can be killed. They are the same from one run to the next."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

HOOKS = ("pre-receive", "update", "proc-receive", "post-receive")
_GIT_OPTIONS_WITH_VALUE = ("-c", "-C", "--git-dir")
_VARYING = re.compile(
    r"[0-9a-f]{12,}|(?<=objects/)[0-9a-f]{2}\b|(?<=pushes/)[^.]+|(?<=incoming-)[^/]+(/[0-9a-f]{2}\b)?"
    r"|(?<=tmp_obj_)\w+|(?<=\.gatekeeper-draft-)\w+|(?<=\.merge_file_)\w+|(?<=logs/workers/)\d+|(?<=pipe:)\[\d+\]|(?<=\.git/t)\w{6}$"
)


class Step(NamedTuple):
    """What a process is about to do."""

    role: str
    action: str
    file: str = ""

    def __str__(self):
        return f"{self.role}: {self.action} {self.file}".rstrip()


def role_of(argv, inherited):
    program = os.path.basename(argv[0])
    if program == "bwrap":
        return "sandbox"
    if program.startswith("git-"):
        return program.replace("-", " ", 1)
    if program == "git":
        words = (word for before, word in pairwise(argv) if before not in _GIT_OPTIONS_WITH_VALUE)
        return "git " + next((word for word in words if not word.startswith("-")), "version")
    if program == "sh" and argv[1:2] != ["-c"]:
        return os.path.basename(argv[1]) if argv[1:] else "agent"
    modules = [word for word in argv if word.startswith("gatekeeper.jobs.")]
    return modules[0].rpartition(".")[2] if modules else inherited


def file_name(path, root):
    """None for a file that says nothing about the gate: one outside `root`, or Python's own."""
    if "__pycache__" in path or (path.startswith("/") and not path.startswith(f"{root}/")):
        return None
    return _VARYING.sub("*", path.removeprefix(f"{root}/"))
