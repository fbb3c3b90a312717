"""What people type stays until they send or cancel it. In real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.workbench import press

REVIEW = "/tickets/T-1/review"


def comments(world):
    reviews = world.json("ticket", "show", "T-1")["reviews"]
    return [(one["revision"], one["path"], one["side"], one["line"], one["message"]) for one in reviews]


@pytest.mark.parametrize("width", [1360, 375])
def test_a_comment_outlasts_a_new_revision_whose_notice_is_in_view(bench, world, browser, width):
    world.ticket({"a.txt": "text\n" * 300})
    page = bench.page(browser, at=REVIEW, viewport={"width": width, "height": 700})
    page.locator("#f0-150 td[data-line]").click()
    page.keyboard.type("Why?")
    world.commit({"b.txt": "b\n"})
    world.submit("T-1")
    expect(page.locator("#newer")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    page.reload()
    expect(page.locator("#unsent")).to_contain_text("a.txt, line 150, in revision 1")
    press(page, "Approve")
    expect(page.locator("#unsent [data-code=not-added]")).to_be_in_viewport()
    press(page, "Add comment")
    expect(page.locator("#unsent")).to_be_hidden()
    assert comments(world) == [(1, "a.txt", "new", 150, "Why?")]


def test_removed_lines_and_whole_files_each_have_a_draft_and_reach_the_agent(
    bench, world, browser, shell_agent
):
    lines = (world.checkout / "lines.txt").read_text()
    world.ticket(
        {"lines.txt": lines.replace("line 9\nline 10\n", "nine\n"), "z.png": b"\x89PNG\0\1\2\3" * 20}
    )
    page = bench.page(browser, at=REVIEW)
    for target, text in (
        ('[data-side=old][data-line="9"]', "Nine"),
        ('[data-side=old][data-line="10"]', "Ten"),
        ('td.add[data-line="9"]', "New"),
        ("#f1 [data-comment]", "Picture"),
    ):
        page.locator(target).click()
        page.keyboard.type(text)
    page.get_by_role("link", name="Side by side").click()
    expect(page.locator(".diff.split textarea")).to_have_count(3)
    for left in (4, 3, 2, 1):
        expect(page.locator(".file textarea")).to_have_count(left)
        page.get_by_role("button", name="Add comment").first.click()
        expect(page.locator(".note.quiet")).to_have_count(5 - left)
    expect(page.locator(".note", has_text="Ten")).to_contain_text("on removed line 10")
    assert sorted(comments(world)) == [
        (1, "lines.txt", "new", 9, "New"),
        (1, "lines.txt", "old", 9, "Nine"),
        (1, "lines.txt", "old", 10, "Ten"),
        (1, "z.png", "new", None, "Picture"),
    ]
    press(page, "Request changes and send to the agent")
    expect(page.locator("#R-1")).to_be_visible()
    prompt = shell_agent.now(1).prompt
    assert ["> -line 9\n" in prompt, "> -line 10\n" in prompt, "in z.png\n\nPicture" in prompt] == [True] * 3


def test_a_draft_in_a_folded_file_holds_up_the_approval(bench, world, browser):
    world.ticket({"big.txt": "text\n" * 1100})
    page = bench.page(browser, at=REVIEW)
    page.locator("#f0 .path").click()
    page.locator("#f0-2 td[data-line]").click()
    page.keyboard.type("Hidden")
    page.reload()
    press(page, "Approve")
    expect(page.locator("[data-code=not-added]")).to_be_visible()
    assert world.blockers("T-1") == ["not-approved"]
    page.locator("#f0 .path").click()
    expect(page.locator("#f0-2 + tr textarea")).to_have_value("Hidden")
    press(page, "Cancel")
    press(page, "Approve")
    expect(page.locator("#ready")).to_be_visible()


def test_typing_goes_on_while_the_first_conversation_or_revision_arrives(bench, world, browser, shell_agent):
    shell_agent.ticket()
    talking, editing = bench.page(browser, at="/tickets/T-1"), bench.page(browser, at=REVIEW)
    talking.get_by_label("Prompt", exact=True).fill("Half a")
    press(editing, "Edit")
    editing.get_by_label("Description").fill("Mine")
    shell_agent.run("T-1", "echo a > a.txt")

    expect(talking.locator("#R-1")).to_be_visible()
    talking.keyboard.type(" thought")
    expect(talking.get_by_label("Prompt", exact=True)).to_have_value("Half a thought")
    expect(editing.locator(".tabs")).to_contain_text("rev 1")
    editing.keyboard.type(" too")
    editing.keyboard.press("Escape")
    expect(editing.locator(".file .path")).to_have_text("a.txt")
    press(editing, "Edit")
    press(editing, "Save")
    expect(editing.get_by_text("Saved.")).to_be_visible()
    assert world.json("ticket", "show", "T-1")["body"] == "Mine too"


def test_every_field_is_kept_and_only_for_its_writer(bench, world, browser):
    world.ticket({"a.txt": "a\n"})
    world.cli("review", "T-1", "--request-changes", "-m", "No.", actor="third")
    page = bench.page(browser, at=REVIEW)
    page.locator("td[data-line]").click()
    page.get_by_text("Dismiss this request").click()
    fields = [
        page.get_by_label(name) for name in ("Your review", "Why it is dismissed", "Comment on this line")
    ]
    for field in fields:
        field.fill("Private")

    def become(name):
        page.get_by_label("Account").click()
        press(page, "Sign out")
        page.get_by_label("Your token").fill(bench.token(name, "review"))
        press(page, "Sign in")
        page.get_by_text("A change").click()
        expect(page.locator("#decide")).to_be_visible()

    become("member")
    assert (
        page.evaluate("[...document.querySelectorAll('input, textarea')].some(f => f.value == 'Private')")
        is False
    )
    become("dev")
    for field in fields:
        expect(field).to_have_value("Private")
