"""Reading and writing many git notes at once. `git notes` would take a process for each."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable

from gatekeeper.core.git import Git
from gatekeeper.core.layout import git_command
from gatekeeper.policy.problem import GateError

Notes = dict[str, list[bytes]]  # by object, its note's lines
_DRAFT = b"refs/gatekeeper/receipts-draft"  # fast-import needs a name, and is told to leave it unwritten


def read_notes(git: Git, commit: str | None) -> Notes:
    """However git has spread them over folders."""
    listing = git.run("ls-tree", "-r", "-z", commit).split(b"\0")[:-1] if commit else []
    entries = [entry.decode(errors="replace").partition("\t") for entry in listing]
    blobs = [(path.replace("/", ""), about.split()) for about, _, path in entries]
    wanted = [(name, about[2]) for name, about in blobs if about[1] == "blob" and _is_object_id(name)]
    notes: Notes = {}
    for (name, blob), content in zip(wanted, _contents(git, [blob for _, blob in wanted]), strict=True):
        if content is None:
            reason = f"This repository lacks the object {blob}, which holds the receipt of {name[:12]}."
            raise GateError("git-failed", reason, git_command(git.git_dir, "fsck"))
        notes.setdefault(name, []).extend(_lines(content))
    return notes


def read_own_notes(git: Git, commit: str | None, objects: Collection[str]) -> Notes:
    """Only some, from notes that `write_notes` has laid out."""
    if not commit or not objects:
        return {}
    contents = _contents(git, [f"{commit}:{_path(name)}" for name in objects])
    return {name: _lines(content) for name, content in zip(objects, contents, strict=True) if content}


def write_notes(git: Git, notes: Notes, parents: Iterable[str | None], message: str, *, whole: bool) -> str:
    """Returns a commit, and moves no ref. Unless these are the `whole`, the first parent's others stay."""
    links = zip((b"from", b"merge"), filter(None, parents), strict=False)
    stream = [
        b"commit %b\nmark :1\ncommitter gatekeeper <gatekeeper@localhost> now\n" % _DRAFT,
        _data(message.encode() + b"\n"),
        *(b"%b %b\n" % (word, parent.encode()) for word, parent in links),
        b"deleteall\n" if whole else b"",
    ]
    for name, lines in notes.items():
        if lines:
            stream += [b"M 100644 inline %b\n" % _path(name).encode(), _data(b"\n".join(lines) + b"\n")]
    stream.append(b"\nget-mark :1\nreset %b\n\ndone\n" % _DRAFT)
    return git.text("fast-import", "--quiet", "--done", "--date-format=now", data=b"".join(stream))


def _contents(git: Git, names: list[str]) -> list[bytes | None]:
    asked = "".join(f"{name}\n" for name in names).encode()
    answers = io.BytesIO(git.run("cat-file", "--batch", "--buffer", data=asked))
    contents: list[bytes | None] = []
    for _ in names:
        size = answers.readline().split()[-1]
        contents.append(answers.read(int(size) + 1) if size.isdigit() else None)
    return contents


def _lines(content: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, content.split(b"\n"))))


def _is_object_id(name: str) -> bool:
    return len(name) == 40 and not name.strip("0123456789abcdef")


def _path(name: str) -> str:
    return f"{name[:2]}/{name[2:]}"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b" % (len(content), content)
