"""The reviewer sees the whole change, whatever the repository says about itself."""

from gatekeeper.repo.diffs import as_patch, diff_revision
from gatekeeper.store.revisions import get_revision
from tests.support.world import LINES


def files(world, *options, **who):
    return {file["path"]: file for file in world.json("diff", "T-1", *options, **who)["files"]}


def added(file):
    return [line["text"] for hunk in file["hunks"] for line in hunk["lines"] if line["origin"] == "+"]


def test_nothing_in_a_change_can_hide_its_text(world):
    world.ticket(
        {
            ".gitattributes": "* -diff\n",
            "stray.py": "# a long enough comment to be told from binary data \0\nrun()\n",
            "wide.ps1": "run\r\n".encode("utf-16"),
            "latin.txt": b"caf\xe9\n",
            "image.png": bytes(range(32)) * 4,
        }
    )
    shown = files(world)
    assert [added(shown[path])[-1] for path in ("stray.py", "latin.txt")] == ["run()", "caf\\xe9"]
    assert (shown["image.png"]["binary"], shown["image.png"]["new_size"]) == (True, 128)
    assert {path for path, file in shown.items() if file["note"]} == {"wide.ps1", "latin.txt", "image.png"}


def test_no_encoding_is_guessed_and_every_reader_is_told_what_is_left_out(world):
    world.ticket({"run.sh": b"\xff\xfe\necho ran > out\n", "wide.ps1": "run\r\n".encode("utf-16")})
    shown = files(world)
    assert added(shown["run.sh"]) == ["\\xff\\xfe", "echo ran > out"]
    assert (shown["wide.ps1"]["binary"], shown["wide.ps1"]["hunks"]) == (True, [])
    with world.open() as gate:
        for_agent = as_patch(diff_revision(gate, get_revision(gate, 1)))
    for text in (world.cli("diff", "T-1").out, world.cli("review", "T-1").out, for_agent):
        assert "+echo ran > out" in text
        assert all(file["note"] and file["note"] in text for file in shown.values())


def test_the_printed_diff_applies_with_git(world):
    (world.checkout / "README.md").chmod(0o755)
    world.commit({"lines.txt": None, "moved.txt": LINES + "more", "new.txt": "new\n"})
    world.ticket({}, on=world.head())
    tree = world.git("rev-parse", "HEAD^{tree}")
    assert files(world)["moved.txt"]["status"] == "renamed"
    world.start()
    world.git("apply", "--index", data=world.cli("diff", "T-1").out.encode())
    assert world.git("write-tree") == tree


def test_since_review_leaves_out_what_main_brought_in(world):
    world.ticket({"a": "one\n", "b": "b\n"})
    work = world.head()
    world.cli("review", "T-1", "--request-changes", "-m", "Two, please", "--at", "a:1", actor="member")
    world.fails("no-line", "review", "T-1", "--comment", "-m", "Here", "--at", "a:2")
    world.land({"from-main": "x\n"})
    world.git("rebase", "-q", world.tip(), work)
    world.commit({"a": "two\n"})
    world.submit("T-1")
    assert {path: added(file) for path, file in files(world, "--since-review", actor="member").items()} == {
        "a": ["two"]
    }
    assert set(files(world)) == {"a", "b"}


def test_a_carriage_return_is_shown_only_where_line_ends_differ(world):
    world.land({"same": b"a\r\n", "mixed": b"a\n"})
    world.ticket({"same": b"a\r\nb\r\n", "mixed": b"a\r\n"})
    shown = world.cli("diff", "T-2").out
    assert ("\n+b\n" in shown, "\n+a\\x0d\n" in shown) == (True, True)
    assert "(CRLF line ends)" in shown
    assert "same  +1 -0  CRLF" in world.cli("diff", "T-2", "--stat").out


def test_no_repeated_option_of_a_review_is_dropped(world):
    world.configure(checks__one__run="false", checks__two__run="false")
    world.ticket({"a": "1\n2\n"})
    view = world.json(
        "review", "T-1", "--comment", "--waive=one", "--waive=two", "-m", "First.", "-m", "Second."
    )
    assert (len(view["waivers"]), view["reviews"][0]["message"]) == (2, "First.\n\nSecond.")
    assert world.try_cli("review", "T-1", "--comment", "-m", "x", "--at", "a:1", "--at", "a:2").status == 2


def test_a_comment_without_a_look_hides_nothing_from_the_next_diff(world):
    name = world.ticket({"a": "a"})
    world.cli("review", name, "--comment", "-m", "Please add b.")
    world.commit({"b": "b"})
    world.submit(name)
    assert set(files(world, "--since-review")) == {"a", "b"}
