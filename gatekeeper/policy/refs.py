"""Which refs may be pushed at all, judged by their names."""

from __future__ import annotations

from gatekeeper.policy.names import FOR, HEADS, TAGS, ZERO, parse_id, shell_word, ticket_name
from gatekeeper.policy.problem import Command, Problem
from gatekeeper.policy.rules import Rules

PROTECTED, FREE, TAG, SUBMISSION = "protected", "free", "tag", "submission"

# git tries these in front of a short name, so a branch or tag that starts with one can stand in for another ref.
_RESERVED_FOLDERS = ("refs", "heads", "tags", "remotes", "origin", "gate", "for")
_GIT_NAMES = ("head", "fetch_head", "orig_head", "merge_head", "cherry_pick_head", "@")
_LATIN_TWINS = str.maketrans("аеорсухіјѕԁмтнкαοιν", "aeopcyxijsdmthkaoiv")


class Update:
    """One ref of a push."""

    def __init__(self, old: str, new: str, ref: str) -> None:
        self.old = old
        self.new = new
        self.ref = ref


def classify(update: Update, rules: Rules, remote: str, clone_of: int | None) -> str | Problem:
    """What kind of push this is. `clone_of` is the ticket whose clone says that the push comes from it."""
    ref = update.ref
    branch = ref.removeprefix(HEADS) if ref.startswith(HEADS) else None
    submit = submit_command(remote, update.new, rules.protected[0])
    if update.new == ZERO:
        removable = branch is not None and branch not in rules.protected
        step = Command("branch delete", branch or "") if removable else Command("status")
        return Problem("delete", f"A push may not delete {ref}.", step)
    if branch in rules.protected:
        return PROTECTED
    if ref.startswith(FOR):
        return SUBMISSION
    if branch is None and not ref.startswith(TAGS):
        reason = f"{ref} is outside the names that may be pushed: branches, tags and refs/for/."
        is_work = not ref.startswith(("refs/notes/", "refs/replace/"))
        return Problem("reserved-ref", reason, submit if is_work else "Leave that ref out of the push.")
    name = ref.removeprefix(TAGS) if branch is None else branch
    if (ticket := parse_id(name, "T", bare=False)) is not None:
        if branch is not None and clone_of is not None and ticket == clone_of:
            return SUBMISSION
        reason = f"A ref named {name} would look like a ticket, and submit nothing."
        return Problem("reserved-ref", reason, submit_command(remote, update.new, ticket_name(ticket)))
    if twin := look_alike(name, rules.protected, tag=branch is None):
        return Problem("reserved-ref", f"{ref} could be mistaken for {twin}.", submit)
    if branch is None:
        return TAG
    return FREE if clone_of is None else SUBMISSION


def submit_command(remote: str, commit: str, target: str) -> str:
    return f"git push {shell_word(remote)} {shell_word(f'{commit[:12]}:{FOR}{target}')}"


def start_command(gate: str, branch: str, existing: list[str]) -> str:
    """How to create a protected branch: from one that exists, or else by the seeding push."""
    if not existing:
        return f"git push {shell_word(gate)} {shell_word(branch)}"
    refspec = shell_word(f"{HEADS}{existing[0]}:{HEADS}{branch}")
    return f"git --git-dir {shell_word(gate)} push {shell_word(gate)} {refspec}"


def look_alike(name: str, protected: tuple[str, ...], *, tag: bool = False) -> str | None:
    """What a branch or tag of this name could pass for, if anything."""
    plain = _skeleton(name)
    for branch in protected:
        twin = _skeleton(branch)
        in_its_way = not tag and (plain.startswith(f"{twin}/") or twin.startswith(f"{plain}/"))
        if in_its_way or plain in (twin, f"upstream/{twin}"):
            return f"the protected branch {branch}"
    folder, slash, _ = plain.partition("/")
    if slash and folder in _RESERVED_FOLDERS:
        return "a push for review" if folder == "for" else "a ref of another kind"
    if plain in _GIT_NAMES or plain.startswith("-"):
        return "one of git's own names"
    if len(plain) == len(ZERO) and all(char in "0123456789abcdef" for char in plain):
        return "a commit id"
    return None


def _skeleton(name: str) -> str:
    """The name as an eye, or a file system that ignores case, would read it."""
    if name.isascii():
        return name.lower()
    import unicodedata

    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in folded if unicodedata.category(char) != "Cf").translate(_LATIN_TWINS)
