"""Reading a diff, in real Chromium."""

import struct
import zlib

import pytest
from playwright.sync_api import expect

from gatekeeper.repo.diffs import diff_trees, trace_line
from gatekeeper.store.revisions import add_signal, get_revision
from gatekeeper.web.diff_context import stretches
from tests.support.runs import PAUSE, until
from tests.support.workbench import press

REVIEW = "/tickets/T-2/review"
LINES = [f"value_{number} = {number}\n" for number in range(1, 121)]
SCRIPT = "<script>localStorage.setItem('ran', 1)</script>"
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" width="90" height="40"><circle cx="20" cy="20" r="15"/>{SCRIPT}</svg>'


def edited(changes):
    return "".join(changes.get(number, line) for number, line in enumerate(LINES, 1))


def png(width, height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    head = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + bytes(range(width))) * height)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (head, pixels, b"IEND")))


def file(page, path):
    return page.locator(f'.file[data-path="{path}"]')


def unfolded(page):
    return page.eval_on_selector_all(".file[open]", "files => files.map((file) => file.dataset.path)")


def signal(world, code, path, line, revision=1):
    with world.open() as gate:
        add_signal(gate, get_revision(gate, 2, revision), code, "Look here.", path=path, line=line)


@pytest.mark.parametrize("view", ["", "?view=split"])
def test_context_unfolds_takes_comments_and_shows_a_signal_far_from_the_change(bench, world, browser, view):
    world.land({"app.py": edited({})})
    world.ticket({"app.py": edited({40: "one = 1\ntwo = 2\n", 80: ""})})
    signal(world, "stub", "app.py", 110)
    page = bench.page(browser, at=REVIEW + view)
    expect(page.locator("#f0-110 + .note")).to_contain_text("stub")
    expect(page.locator("#signals")).to_contain_text("app.py:110")
    expect(page.locator("#f0-17")).to_have_count(0)
    page.locator('#f0-41 [data-line="41"]').click()
    page.keyboard.type("Half a thought")
    page.get_by_role("button", name="↑ 20 more").first.click()
    expect(page.locator("#f0-17")).to_contain_text("value_17")
    expect(page.locator("#f0-41 + .writing textarea")).to_have_value("Half a thought")
    press(page, "Show 33 unchanged lines")
    expect(page.locator("#f0-60 .no")).to_have_text(["59", "60"])
    page.locator("#f0-60 .no").last.click()
    page.keyboard.type("And this?")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#f0-60 + .note")).to_contain_text("And this?")
    expect(page.locator("#f0-17")).to_be_visible()
    page.reload()
    expect(page.locator("#f0-60 + .note")).to_contain_text("And this?")


@pytest.mark.parametrize(
    "new",
    [edited({1: "", 120: "end"}), edited({1: "a\nb\n", 60: "", 61: ""}), edited({9: "é\r\n"})[:-1], "x", ""],
    ids=["ends", "middle", "no-newline", "replaced", "emptied"],
)
def test_all_lines_unfolded_spell_both_sides_and_unchanged_ones_are_traced(world, new):
    before, after = world.commit({"a": edited({})}), world.commit({"a": new})
    world.accepted("HEAD:refs/heads/scratch")
    with world.open() as gate:
        (diff,) = diff_trees(gate, before, after)
    ((hidden, hunk),) = stretches(str(world.gate), diff, [range(1, 200)])
    for side, text in (("old", edited({})), ("new", new)):
        shown = [(getattr(line, side), line.text) for line in hunk.lines if getattr(line, side)]
        assert shown == list(enumerate(text.removesuffix("\n").split("\n") if text else [], 1))
    assert not hidden
    for line in (line for line in hunk.lines if line.old):
        traced = trace_line(str(world.gate), before, after, "a", line.old)
        assert (traced.changed, traced.text) == (not line.new, line.text)
        assert traced.changed or traced.line == line.new


def test_a_range_that_is_malformed_or_huge_is_refused(bench, world):
    world.ticket({"a.txt": "a"})
    client = bench.client("member", "read")
    asked = [client.get(f"/tickets/T-1/file?index=0&show={text}") for text in ("1-9", "x", "1-999999999")]
    assert [response.status_code for response in asked] == [200, 400, 413]


def test_images_are_drawn_before_and_after_and_run_no_script(bench, world, browser):
    world.land({"logo.png": png(120, 60)})
    world.ticket({"logo.png": png(200, 80), "icon.svg": SVG, "page.png": f"<html>{SCRIPT}</html>"})
    page = bench.page(browser, at=REVIEW)
    expect(file(page, "logo.png").locator(".measured")).to_have_text(["· 120 × 60", "· 200 × 80"])
    expect(file(page, "icon.svg").locator(".measured")).to_contain_text("90")
    file(page, "page.png").scroll_into_view_if_needed()
    expect(file(page, "page.png").locator(".measured")).to_contain_text("not an image")
    for path in ("icon.svg", "page.png"):
        expect(file(page, path).locator(".code.add")).to_contain_text(SCRIPT)
    assert page.evaluate("localStorage.getItem('ran')") is None


def test_a_viewed_mark_is_mine_and_lasts_while_the_file_is_the_same(bench, world, browser):
    world.ticket({"a.txt": "a", "b.txt": "b", "c.txt": "c"})
    page = bench.page(browser, "member", "read", at="/tickets/T-1/review")
    page.get_by_label("Viewed a.txt").check()
    file(page, "b.txt").locator("summary").focus()
    page.keyboard.press("v")
    page.get_by_label("Viewed c.txt").check()
    expect(page.locator("#viewed-count")).to_have_text("· 3 viewed")
    page.get_by_label("Viewed c.txt").uncheck()
    expect(page.locator("#viewed-count")).to_have_text("· 2 viewed")
    assert unfolded(page) == ["c.txt"]
    world.commit({"b.txt": "changed"})
    world.submit("T-1")
    page.reload()
    expect(page.locator("#viewed-count")).to_have_text("· 1 viewed")
    assert unfolded(page) == ["b.txt", "c.txt"]
    file(page, "a.txt").locator(".path").click()
    expect(file(page, "a.txt").locator(".code.add")).to_have_text("a")
    assert len(unfolded(bench.page(browser, at="/tickets/T-1/review"))) == 3


def test_only_the_branch_says_what_is_generated_and_nothing_marked_is_folded(bench, world, browser):
    header, attributes = "// Code generated by x. DO NOT EDIT.\n", "gen/** linguist-generated\n"
    world.land({".gitattributes": attributes, "api.go": header, "own.go": "\n", "old.min.js": "0"})
    folded = {"api.go": f"{header}1\n", "gen/é a.c": "1", "uv.lock": "1", "old.min.js": "1"}
    shown = {
        ".gitattributes": "* linguist-generated\n",
        "own.go": header,
        "new.min.js": "1",
        "yarn.lock": "1\n",
    }
    world.ticket({**folded, **shown, "gen/key.c": "<<<<<<< a\n=======\n>>>>>>> b\n"})
    signal(world, "new-dependency", "yarn.lock", 1)
    page = bench.page(browser, at=REVIEW)
    assert set(unfolded(page)) == {*shown, "gen/key.c"}
    page.get_by_label("Viewed yarn.lock").check()
    expect(file(page, "yarn.lock").locator("summary").get_by_text("new-dependency")).to_be_visible()


def test_earlier_comments_follow_their_lines_and_say_what_became_of_them(bench, world, browser, shell_agent):
    world.land({"app.py": edited({})})
    world.ticket({"app.py": edited({40: "wrong = 1\n", 80: "doubtful = 1\n"})})
    script = f"{PAUSE}; {{ echo top; sed s/wrong/right/ app.py; }} > new; mv new app.py"
    world.configure(agents__sh__command=["sh", "-c", script])
    member = bench.client("member", "review")

    def comment(line, message):
        fields = {"revision": 1, "path": "app.py", "line": line, "message": message}
        member.post("/tickets/T-2/comment", data=fields).raise_for_status()

    comment(40, "Fix this")
    comment(80, "And this")
    page = bench.page(browser, "member", "review", at=REVIEW)
    states = page.locator("#reviews [data-state]")
    expect(states).to_have_text(["unsent", "unsent"])
    press(page, "Send the unsent comments")
    expect(page.locator("#R-1")).to_be_visible()
    page.go_back()
    comment(10, "An afterthought")
    expect(states).to_have_text(["sent", "sent", "unsent"])
    until(lambda: shell_agent.now(1).steps)
    shell_agent.release("T-2")
    page.locator("#newer a").click()
    for line, state, words in (
        (41, "resolved", "wrong = 1"),
        (81, "sent", "And this"),
        (11, "unsent", "An after"),
    ):
        note = page.locator(f"#f0-{line} + .note")
        expect(note.locator("[data-state]")).to_have_text(state)
        expect(note).to_contain_text(words)
    expect(page.locator("#blockers")).not_to_be_in_viewport()
    expect(page.locator("#picker")).to_be_in_viewport()
    press(page, "Approve")
    expect(states).to_have_text(["resolved"] * 3)
