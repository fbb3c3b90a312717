"""Random histories and reviews, pushed for real, against a simple model of the landing rule.

The model shares no code with the product and never asks git for a merge: a tree is a dict, every file is one
line, and a division of the pushed line is found by trying them all.
"""

import json
import os
import random
from dataclasses import dataclass, field

import pytest

from gatekeeper.policy.problem import GateError
from gatekeeper.review import reviews
from gatekeeper.review.readiness import ReadCache, assess
from gatekeeper.review.submit import submit_commit
from gatekeeper.review.tickets import create_ticket
from gatekeeper.store.landings import landing_of
from gatekeeper.store.revisions import add_signal, get_revision
from gatekeeper.store.tickets import get_ticket
from gatekeeper.store.users import add_user, remove_user

SEEDS = range(int(os.environ.get("GATEKEEPER_TEST_SEEDS", "3")))
FILES = "abcdef"
PEOPLE = ("dev", "member", "peer")


@dataclass(eq=False)
class Commit:
    sha: str
    files: dict
    parents: list

    def ancestry(self):
        return {self}.union(*(parent.ancestry() for parent in self.parents))


@dataclass(eq=False)
class Revision:
    commits: list  # on top of the base, oldest first
    base: Commit
    signalled: bool = False

    @property
    def head(self):
        return self.commits[-1]

    def steps(self):
        return list(zip([self.base, *self.commits], self.commits, strict=False))


@dataclass
class Rule:
    files: str
    owners: list
    approvals: int | None
    max_lines: int | None


@dataclass
class Act:
    person: str
    action: str
    about: object  # the approved revision, whose request is dismissed, or the waived files and command
    void: bool = False


@dataclass(eq=False)
class Ticket:
    number: int
    revisions: list = field(default_factory=list)
    acts: list = field(default_factory=list)
    landed: bool = False


def replay(base, change, onto):
    result = {}
    for name in {*base, *change, *onto}:
        old, ours, theirs = base.get(name), onto.get(name), change.get(name)
        if old != ours and old != theirs and ours != theirs:
            return None
        result[name] = theirs if old == ours else ours
    return {name: value for name, value in result.items() if value is not None}


def changed(before, after):
    return {name for name in FILES if before.get(name) != after.get(name)}


class Model:
    def __init__(self, approvals, self_approval):
        self.approvals, self.self_approval = approvals, self_approval
        self.tickets, self.command = [], None  # the check's, which is never run
        self.rules, self.checked_files = [], ""

    def has_say(self, person):
        return self.self_approval or person != "dev"

    def counts(self, act):
        return self.has_say(act.person) and not act.void

    def votes(self, ticket):
        """Each person's standing approval or request."""
        votes = {}
        for act in ticket.acts:
            if act.action in ("approve", "no"):
                votes[act.person] = act
            elif act.action == "revoke":
                votes.pop(act.person, None)
            elif act.action == "dismiss" and (act.about == act.person or self.counts(act)):
                votes.pop(act.about, None)
        return votes

    def is_waived(self, files):
        acts = (act for ticket in self.tickets for act in ticket.acts if act.action == "waive")
        return any(self.counts(act) and act.about == (files, self.command) for act in acts)

    def division(self, tip, line, used=()):
        """The tickets that land, or None if the push must be refused."""
        if not line:
            return list(used)
        if line[0].parents[0] is not tip:
            return None
        for ticket in self.tickets:
            if ticket.landed or ticket in used:
                continue
            head, first, shapes = ticket.revisions[-1].head, line[0], []
            if head in line:
                shapes.append((line.index(head), False))
            if first.parents[1:] == [head]:
                shapes.append((0, False))
            if len(first.parents) == 1 and first not in [old.head for old in ticket.revisions[:-1]]:
                shapes.append((0, True))
            for end, squashed in shapes:
                if self.may_land(ticket, tip, line[end], squashed):
                    rest = self.division(line[end], line[end + 1 :], (*used, ticket))
                    if rest is not None:
                        return rest
        return None

    def may_land(self, ticket, tip, landing, squashed):
        newest = ticket.revisions[-1]
        if (
            landing.files != replay(newest.base.files, newest.head.files, tip.files)
            or landing.files == tip.files
        ):
            return False
        votes = self.votes(ticket).values()
        files = changed(tip.files, landing.files)
        is_checked = self.command and files & set(self.checked_files or FILES)
        if any(vote.action == "no" for vote in votes) or (is_checked and not self.is_waived(landing.files)):
            return False
        people = {
            vote.person for vote in votes if self.counts(vote) and self.covers(vote.about, newest, squashed)
        }
        lines = sum((name in tip.files) + (name in landing.files) for name in files)
        in_history = set().union(*(changed(before.files, after.files) for before, after in newest.steps()))
        is_plain = not is_checked and not newest.signalled and (squashed or in_history <= files)

        def satisfies(rule):
            may_spare = is_plain and lines <= (rule.max_lines or lines)
            is_usual = rule.approvals is None or (rule.approvals == 0 and not may_spare)
            enough = len(people) >= (self.approvals if is_usual else rule.approvals)
            return enough and (not rule.owners or people & set(rule.owners))

        usual = [Rule(FILES, [], None, None)]
        return all(
            satisfies(rule)
            for name in files
            for rule in [rule for rule in self.rules if name in rule.files] or usual
        )

    @staticmethod
    def covers(approved, newest, squashed):
        def same(before, after):
            return replay(before[0].files, before[1].files, after[0].files) == after[1].files

        if not same((approved.base, approved.head), (newest.base, newest.head)):
            return False
        one_for_one = len(approved.commits) == len(newest.commits)
        return squashed or (one_for_one and all(map(same, approved.steps(), newest.steps())))


class Play:
    def __init__(self, world, gate, seed):
        self.world, self.gate, self.random = world, gate, random.Random(seed)
        self.model = Model(approvals=1 + (seed % 4 == 2), self_approval=seed % 2 == 0)
        if seed % 3:
            self.model.rules = [Rule("abcd", [], 0, 1), Rule("ef", ["peer"], None, None)]
        self.write_rules()
        self.seed_entries = gate.git.run("ls-tree", "main")
        self.tip, self.made, self.verdicts = Commit(world.tip(), {}, []), 0, []

    def write_rules(self):
        """By hand, so that a push is often the first to read them."""
        model = self.model
        by_path = [f"checks.tests.paths = {list(model.checked_files)}"] * bool(model.command)
        for number, rule in enumerate(model.rules):
            keys = {**vars(rule), "files": None, "paths": [f"[{rule.files}]"]}
            by_path += [
                f"rules.r{number}.{key} = {json.dumps(keys[key])}" for key in keys if keys[key] is not None
            ]
        self.world.config_file.write_text(
            f"version = 1\nprotected = ['main']\nflags.off = ['undoes-landed']\nreview.approvals = {model.approvals}\n"
            f"review.self_approval = {str(model.self_approval).lower()}\n"
            + (f"checks.tests.run = '{model.command}'\n" if model.command else "")
            + "\n".join(by_path)
        )

    def some_files(self):
        return "".join(self.random.sample(FILES, self.random.randint(1, 4)))

    def new_rule(self):
        choose = self.random.choice
        owners = self.random.sample(PEOPLE, choose([0, 0, 1, 2]))
        return Rule(self.some_files(), owners, choose([None, 0, 0, 1, 2]), choose([None, 1, 2, 3]))

    def change_rules(self):
        model, change = (
            self.model,
            self.random.choice(["self_approval", "check", "check", "remove", "rule", "rule"]),
        )
        if change == "remove":
            person = self.random.choice(PEOPLE)
            remove_user(self.gate, add_user(self.gate, person, "review").name)
            for act in (act for ticket in model.tickets if not ticket.landed for act in ticket.acts):
                act.void |= act.person == person
        elif change == "check":
            model.command = self.random.choice([None, "exit 1", "exit 2"])
            model.checked_files = self.random.choice(["", self.some_files()])
        elif change == "rule":
            model.rules = [*self.random.sample(model.rules, min(2, len(model.rules))), self.new_rule()]
        else:
            model.self_approval = not model.self_approval
        self.write_rules()

    def commit(self, files, parents, message="Work"):
        git, entries = self.gate.git, self.seed_entries
        for name, value in files.items():
            blob = git.text("hash-object", "-w", "--stdin", data=f"{name} {value}\n".encode())
            entries += f"100644 blob {blob}\t{name}\n".encode()
        self.made += 1
        sha = git.commit_tree(
            git.text("mktree", data=entries), [one.sha for one in parents], f"{self.made} {message}\n"
        )
        return Commit(sha, files, parents)

    def edited(self, files):
        name = self.random.choice(FILES)
        if name in files and self.random.random() < 0.2:
            return {other: value for other, value in files.items() if other != name}
        return {**files, name: self.random.getrandbits(32)}

    def submit(self, ticket, base, trees):
        if None in trees or trees[-1] == base.files:
            return
        commits = []
        for files in trees:
            commits.append(self.commit(files, [commits[-1] if commits else base]))
        if ticket is None:
            ticket = Ticket(create_ticket(self.gate, "Work").id)
            self.model.tickets.append(ticket)
        submit_commit(self.gate, get_ticket(self.gate, ticket.number), commits[-1].sha)
        ticket.revisions.append(Revision(commits, base, signalled=self.made % 3 == 0))
        if ticket.revisions[-1].signalled:
            add_signal(self.gate, get_revision(self.gate, ticket.number), "old-tests-fail", "They fail.")

    def new_ticket(self):
        first = self.edited(self.tip.files)
        self.submit(None, self.tip, [first, self.edited(first)][: self.random.randint(1, 2)])

    def revise(self, ticket):
        old = ticket.revisions[-1]
        trees = [commit.files for commit in old.commits]
        rebased = [replay(old.base.files, files, self.tip.files) for files in trees]
        ways = [
            (old.base, trees),
            (old.base, [*trees[:-1], self.edited(trees[-1])]),
            (old.base, [self.edited(old.base.files), trees[-1]]),
            (self.tip, rebased),
            (self.tip, rebased[-1:]),
        ]
        self.submit(ticket, *self.random.choice(ways))

    def review(self, ticket):
        model, newest, votes = self.model, ticket.revisions[-1], self.model.votes(ticket)
        objectors = [person for person, vote in votes.items() if vote.action == "no"]
        actions = ["approve"] * 6 + ["no", "revoke"] + ["dismiss"] * (1 + 5 * bool(objectors))
        person, other = self.random.choice(PEOPLE), self.random.choice(objectors or PEOPLE)
        action = self.random.choice(actions + ["waive"] * 6 * bool(model.command))
        candidate = replay(newest.base.files, newest.head.files, self.tip.files)
        if action == "waive" and candidate in (None, self.tip.files):
            return
        allowed, about = {
            "approve": (model.has_say(person), newest),
            "no": (True, None),
            "revoke": (person in votes, None),
            "dismiss": (other in objectors and (other == person or model.has_say(person)), other),
            "waive": (model.has_say(person), (candidate, model.command)),
        }[action]
        with self.world.open(person) as gate:
            stored = get_ticket(gate, ticket.number)
            act = {
                "approve": lambda: reviews.approve(gate, stored),
                "no": lambda: reviews.request_changes(gate, stored, "No"),
                "revoke": lambda: reviews.revoke(gate, stored),
                "dismiss": lambda: reviews.dismiss(gate, stored, other, "Gone"),
                "waive": lambda: reviews.waive(gate, stored, "tests", "Known"),
            }[action]
            if not allowed:
                with pytest.raises(GateError):
                    act()
                return
            act()
        ticket.acts.append(Act(person, action, about))

    def landing(self, ticket, tip):
        revision = (
            ticket.revisions[-1] if self.random.random() < 0.85 else self.random.choice(ticket.revisions)
        )
        shape = self.random.choice(["fast-forward", "merge", "squash", "trailer"])
        if shape == "fast-forward" and (revision.base is tip or self.random.random() < 0.2):
            return revision.head
        files = replay(revision.base.files, revision.head.files, tip.files) or revision.head.files
        if self.random.random() < 0.1:
            files = self.edited(files)
        if shape == "merge":
            return self.commit(files, [tip, revision.head][:: -1 if self.random.random() < 0.1 else 1])
        named = self.random.choice([ticket, ticket, *self.model.tickets[-1:]])
        return self.commit(
            files, [tip], f"Landing\n\nTicket: T-{named.number}" if shape == "trailer" else "Landing"
        )

    def push(self, tickets):
        new = self.tip
        for ticket in tickets:
            new = self.landing(ticket, new)
        if self.random.random() < 0.05:
            new = self.commit(self.edited(new.files), [new])
        line, known = [new], self.tip.ancestry()
        while line[0].parents and line[0].parents[0] not in known:
            line.insert(0, line[0].parents[0])
        expected = self.model.division(self.tip, line)
        result = self.world.push("--force", f"{new.sha}:refs/heads/main", cwd=self.world.gate)
        assert (result.status == 0) == (expected is not None), result.err
        assert "gate-broken" not in result.err
        self.verdicts.append(expected is not None)
        if expected is not None:
            self.tip = new
            self.gate.settle()
            for ticket in self.model.tickets:
                ticket.landed = get_ticket(self.gate, ticket.number).state == "merged"
            assert all(ticket.landed for ticket in expected)
            for landing in (landing_of(self.gate, ticket.number) for ticket in expected):
                assert landing.approvers or landing.rules
        assert self.gate.tip("main") == self.tip.sha

    def ask(self):
        """Asks the hooks' loader and verdict whether each ticket could land as a squash."""
        with self.world.open() as gate:
            shared = ReadCache(gate)
            for ticket in (ticket for ticket in self.model.tickets if not ticket.landed):
                newest = ticket.revisions[-1]
                files = replay(newest.base.files, newest.head.files, self.tip.files)
                expected = files is not None and self.model.may_land(
                    ticket, self.tip, Commit("", files, []), True
                )
                blockers = assess(gate, get_ticket(gate, ticket.number), shared=shared).blockers
                assert (not blockers) == expected, blockers
            shared.save(gate)

    def turn(self):
        waiting = [ticket for ticket in self.model.tickets if not ticket.landed]
        dice = self.random.random()
        if len(waiting) < 2 or (len(waiting) < 4 and dice < 0.1):
            self.new_ticket()
        elif dice < 0.2:
            self.revise(self.random.choice(waiting))
        elif dice < 0.28:
            self.change_rules()
        elif dice < 0.78:
            self.review(self.random.choice(waiting))
        else:
            self.push(self.random.sample(waiting, self.random.choice([1, 1, 1, 2])))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_hooks_agree_with_the_model(world, seed):
    if seed % 3 == 1:
        (world.gate / "hooks" / "pre-receive").unlink()
    with world.open() as gate:
        play = Play(world, gate, seed)
        while len(play.verdicts) < 25 or (play.verdicts.count(True) < 2 and len(play.verdicts) < 200):
            play.turn()
    assert set(play.verdicts) == {True, False}
    assert world.json("audit")["clean"]


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_the_verdict_agrees_with_the_model_under_many_rules(world, seed):
    """Few pushes hang on one clause of a rule, so here the same tickets meet one set of rules after another."""
    with world.open() as gate:
        play = Play(world, gate, seed)
        model, choose = play.model, play.random.choice
        model.command = "exit 1"
        play.write_rules()
        while len(model.tickets) < 7:
            play.new_ticket()
        for ticket in model.tickets:
            play.review(ticket)
        for _ in range(40):
            broad = Rule(choose([FILES, FILES[:3]]), [], 0, choose([None, 1]))
            model.rules = [broad, *(play.new_rule() for _ in range(choose([0, 1, 2])))]
            model.command, model.checked_files = choose(["exit 1", None]), play.some_files()
            play.write_rules()
            play.ask()
