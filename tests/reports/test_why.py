import random

from gatekeeper.reports.why import same_line_in
from tests.support.forge import Forge
from tests.support.workflow import add_check, approved
from tests.support.world import LINES


def why(world, place, *options):
    return world.json("why", place, *(options or ("--branch", "main")))


def test_a_line_leads_to_the_prompt_that_wrote_it(world):
    world.configure(agents__shell__command=["sh"], agents__shell__model="some/model", runner__agent="shell")
    world.configure(checks__tests__run="true")
    world.cli("ticket", "new", "Count to three")
    world.cli("run-agent", "T-1", "echo one > count.txt")
    world.cli("run-agent", "T-1", "echo two >> count.txt")
    world.write({"count.txt": "zero\none\ntwo\n"}, cwd=world.json("ticket", "show", "T-1")["clone"])
    world.cli("submit", "T-1")
    world.approve("T-1", "--merge")
    with world.open() as gate, gate.transaction():
        gate.db.execute("UPDATE runs SET model = 'some/model-' || id")

    by_hand, first, second = (why(world, f"count.txt:{line}") for line in (1, 2, 3))
    assert (by_hand["run"], by_hand["submitted_by"]) == (None, "dev")
    assert (first["prompt"], first["model"]) == ("echo one > count.txt", "some/model-1")
    assert (second["run"], second["text"]) == ("R-2", "two")
    shown = world.cli("why", "count.txt:3").out
    for fact in ("T-1 Count to three", "echo two >> count.txt", "some/model-2", "tests passed", "reviewer"):
        assert fact in shown


def test_every_way_onto_a_branch_is_told_apart(world):
    forge = Forge(world)
    forge.land({"imported.txt": "imported\n"})
    world.cli("upstream", "pull")
    name = world.ticket({"early.txt": "early\n"})
    world.commit({"late.txt": "late\n"})
    world.submit(name)
    world.approve(name)
    world.accepted("HEAD:main")
    forge.land({"joined.txt": "joined\n"})
    world.fails("upstream-diverged", "upstream", "pull")
    world.approve("T-2", "--merge")
    world.configure(protected=["main", "stable"])
    world.start()
    world.accepted("HEAD:refs/heads/stable")
    world.commit({"sneaked.txt": "sneaked\n"})
    world.accepted("HEAD:refs/heads/free")
    world.gate_git("update-ref", "refs/heads/main", world.head())

    def found(place, *options):
        view = why(world, place, *options)
        return view["origin"], view["ticket"] and view["ticket"]["id"]

    assert found("README.md:1") == ("seed", None)
    assert found("imported.txt:1") == ("import", None)
    assert found("early.txt:1") == found("early.txt:1", "--branch", "stable") == ("ticket", "T-1")
    assert found("joined.txt:1") == ("import", "T-2")
    assert found("sneaked.txt:1") == ("unrecorded", None)
    assert "imported from upstream" in world.cli("why", "imported.txt:1").out
    assert "when the gate was installed" in world.cli("why", "README.md:1").out


def test_lines_are_counted_in_the_file_as_the_user_has_it(world):
    world.land({"src/a b.txt": LINES})
    world.land({"src/a b.txt": None, "src/文 件.txt": LINES.replace("line 2\n", "second\n")})
    world.write({"src/文 件.txt": ("mine\n" + LINES.replace("line 2\n", "second\n")).replace("\n", "\r\n")})
    views = [world.json("why", f"文 件.txt:{line}", cwd=world.checkout / "src") for line in (1, 2, 3)]
    assert [view["ticket"] and view["ticket"]["id"] for view in views] == [None, "T-1", "T-2"]
    assert views[0]["origin"] == "not-landed"
    clone = world.json("ticket", "new", "Next")["clone"]
    assert world.json("why", "文 件.txt:2", cwd=f"{clone}/src")["ticket"]["id"] == "T-2"


def test_places_that_do_not_exist(world):
    world.fails("no-file", "why", "nowhere.txt:1")
    for line in (0, 31):
        assert "30 lines" in world.fails("no-line", "why", f"lines.txt:{line}").err
    assert world.try_cli("why", "lines.txt").status == 2


def test_a_line_is_followed_through_any_edit():
    chance, lines = random.Random(7), LINES.encode().splitlines(keepends=True)
    for _ in range(50):
        edited = [line for line in lines if chance.random() < 0.8]
        for number in range(chance.randrange(5)):
            edited.insert(chance.randint(0, len(edited)), b"new %d\n" % number)
        for number, line in enumerate(lines, 1):
            expected = edited.index(line) + 1 if line in edited else None
            assert same_line_in(b"".join(edited), b"".join(lines), number) == expected


def test_only_a_protected_branch_can_be_explained(world):
    world.accepted("HEAD:refs/heads/free")
    for branch in ("free", "absent"):
        assert (
            "not a protected branch" in world.fails("no-branch", "why", "README.md:1", "--branch", branch).err
        )


def test_a_flaky_check_is_named(world):
    mark = world.root / "tried"
    add_check(world, f"test -e {mark} || {{ touch {mark}; false; }}")
    name = approved(world, {"a.txt": "a\n"})
    assert world.try_cli("check", name).status == 1
    world.cli("check", name, "tests")
    world.cli("merge", name)
    assert "tests passed (flaky)" in world.cli("why", "a.txt:1").out


def test_a_line_is_followed_through_a_rename_from_any_name(world):
    old = 'a "quoted"\tnäme \udcff.txt'
    world.land({old: LINES})
    world.land({old: None, ":(new)*.txt": LINES})
    view = why(world, ":(new)*.txt:3")
    assert (view["ticket"]["id"], view["commit"]["path"]) == ("T-1", 'a "quoted"\tnäme \\xff.txt')
