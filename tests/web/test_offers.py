"""Pages say what is so, and offer only what can work. In real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.model import Call, bash, calls, says
from tests.support.runs import PAUSE
from tests.support.workbench import press, send

REVIEW = "/tickets/T-1/review"


def test_the_picker_questions_and_a_declined_permission(bench, world, browser, model, shell_agent):
    options = [{"label": name, "description": f"All about {name}"} for name in ("Red", "Green", "Blue")]
    asked = {"question": "Which?", "header": "Colors", "options": options, "multiple": True}
    model.script("Paint", calls(Call("question", {"questions": [asked]})), calls(bash("ls")), says("Done."))
    world.configure(agents__opencode__model="mock/m2")
    shell_agent.ticket("Paint")
    page = bench.page(browser, at="/tickets/T-1")
    expect(page.get_by_label("Model").locator("option").first).to_have_text("mock/m2 (default)")
    press(page, "Start")
    for name in ("Red", "Blue"):
        page.get_by_role("checkbox", name=f"All about {name}").check()
    page.get_by_label("Your own answer").fill("Teal")
    press(page, "Answer")
    page.get_by_label("Why you decline").fill("Not now")
    press(page, "Decline")
    expect(page.locator("#R-1-asks")).to_contain_text("declined: Not now")
    request = model.requests_for("Paint")[1]
    assert (request.body["model"], "Red, Blue, Teal" in request.text) == ("m2", True)


def test_failed_and_cancelled_prompts_are_retried_and_archiving_keeps_the_failure(
    bench, browser, shell_agent
):
    shell_agent.run(
        shell_agent.ticket(), f"test -e .git/tried || {{ touch .git/tried; exit 3; }}; {PAUSE}; exit 4"
    )
    page = bench.page(browser, at="/tickets/T-1")
    press(page.locator("#R-1"), "Retry")
    expect(page.locator("#R-2-head")).to_contain_text("Running")
    send(page, "echo later; exit 5")
    press(page.locator("#R-3"), "Cancel")
    press(page.locator("#R-3"), "Retry")
    shell_agent.release()
    expect(page.locator("#R-4-answer")).to_have_text("later")
    failure = shell_agent.wait_until_done(4).error.code

    press(page, "Archive S-1")
    expect(page.locator("#earlier")).to_contain_text("R-4, failed")
    expect(page.get_by_role("alert")).to_contain_text(f"[{failure}]")
    page.get_by_role("link", name="Read its archived conversation").click()
    expect(page.locator(".turn")).to_have_count(4)
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)


def test_one_cause_is_told_once(bench, world, browser, shell_agent):
    shell_agent.ticket()
    world.configure(agents__gone__command=["no-such-program"], runner__agent="gone")
    page = bench.page(browser, at="/tickets/T-1")
    told = page.get_by_text("no-such-program").locator("visible=true")
    expect(told).to_have_count(1)
    press(page, "Start")
    expect(page.locator("#jobs [role=alert], .form-error")).to_have_count(2)
    expect(told).to_have_count(1)


def test_the_notice_leads_to_everything_since_my_last_review(bench, world, browser):
    world.ticket({"a.txt": "a"})
    world.cli("review", "T-1", "--request-changes", "-m", "More.", actor="member")
    world.commit({"b.txt": "b"})
    world.submit("T-1")
    page = bench.page(browser, "member", "review", at=REVIEW)
    world.commit({"c.txt": "c"})
    world.submit("T-1")
    page.locator("#newer a").click()
    expect(page.locator(".file .path")).to_have_text(["b.txt", "c.txt"])
    expect(page.locator("#partial")).to_have_count(0)
    page.get_by_label("Compared with").select_option("2")
    expect(page.locator("#partial")).to_be_visible()

    press(page, "Withdraw my request for changes")
    expect(page.locator("#reviews")).to_contain_text("withdrew their request")
    assert world.blockers("T-1") == ["not-approved"]


@pytest.mark.parametrize(
    ("mine", "landed", "kept", "status", "against"),
    [
        (None, "theirs\n", "theirs\n", "added", "revision 1"),
        ("mine\n", None, "mine\n", "added", "the new base"),
        ("mine\n", None, None, "deleted", "revision 1"),
        (b"\0\1mine", b"\0\1theirs", b"\0\1theirs", "modified", "revision 1"),
    ],
)
def test_a_conflict_without_markers_is_shown(bench, world, mine, landed, kept, status, against):
    world.ticket({"lines.txt": mine, "a.txt": "a"})
    world.land({"lines.txt": landed})
    world.start()
    world.commit({"a.txt": "a", **({} if kept == landed else {"lines.txt": kept})})
    world.submit("T-1")
    member = bench.client("member", "review")
    page = member.get(f"{REVIEW}?since=1").text
    assert (f'title="{status}"' in page, f"shown against {against}" in page) == (True, True)
    warning = "leaves out what revision 1 did to" if kept == landed else "conflicted with its branch in"
    assert f"{warning} lines.txt" in member.get(REVIEW).text


def test_a_deletion_that_an_update_drops_is_shown_and_needs_a_new_approval(
    bench, world, browser, shell_agent
):
    shell_agent.run(shell_agent.ticket(), "rm lines.txt; echo a > a.txt")
    world.cli("review", "T-1", "--approve", actor="member")
    world.land({"lines.txt": "edited\n"})
    world.try_cli("ticket", "update", "T-1")
    shell_agent.run("T-1", "git add lines.txt")
    page = bench.page(browser, "member", "review", at=REVIEW)
    expect(page.get_by_text("leaves out what revision 1 did to lines.txt")).to_be_visible()
    page.get_by_role("link", name="Since my last review").click()
    expect(page.locator(".file summary")).to_contain_text(["conflict without markers"])
    expect(page.locator("td.code.add")).to_have_text("edited")
    assert world.blockers("T-1") == ["not-approved"]


def test_markers_go_to_the_agent_and_no_merge_is_offered_that_must_fail(bench, world, browser, shell_agent):
    world.ticket({"a.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"})
    world.ticket({"b.txt": "b"}, after=["T-1"])
    world.cli("review", world.ticket({"c.txt": "c"}), "--request-changes", "-m", "No.", actor="peer")
    page = bench.page(browser)
    for name in ("T-3", "T-2", "T-1"):
        page.goto(f"{bench.url}/tickets/{name}/review")
        expect(page.get_by_role("button", name="Approve")).to_have_text(["Approve"])
        expect(page.locator("#decide .primary")).to_have_count(0)
    press(page, "Send to the agent")
    expect(page.locator("#R-1 .prompt")).to_contain_text("a.txt")


def test_search_takes_any_case_script_and_order_and_follows_the_tabs(bench, world, browser):
    world.ticket({"a": "a"}, "Child of Base Élan", body="Straße ПРИВЕТ İstanbul")
    world.land({"b": "b"}, "ÉLAN landed")
    world.ticket({"c": "c"}, "Base alone")
    reader = bench.client("reader", "read")
    for words in ("base child", "STRASSE", "привет", "istanbul", "e\u0301lan child", "t-1"):
        found = reader.get("/", params={"q": words}).text
        assert (found.count('id="row-'), "row-T-1" in found) == (1, True), words
    page = bench.page(browser)
    page.get_by_label("Search tickets").fill("élan")
    for tab, title in (("Landed", "ÉLAN landed"), ("Open", "Child of Base Élan")):
        page.locator("#states").get_by_role("link", name=tab).click()
        expect(page.locator("#found .title")).to_have_text([title])
        expect(page.get_by_label("Search tickets")).to_have_value("élan")
    assert "Written by dev" in reader.get("/history").text


def test_the_people_page_makes_tokens_and_links_and_says_what_a_removal_affects(bench, world, browser):
    bench.token("member", "review")
    page = bench.page(browser, at="/people")
    member = page.locator("#person-member")
    member.get_by_text("New token").click()
    member.get_by_label("Label").fill("laptop")
    member.get_by_label("Days").fill("30")
    press(member, "Make the token")
    expect(member.locator(".token", has_text="laptop")).to_contain_text("until")
    press(page, "Done")
    press(member, "Sign-in link")
    expect(page.locator("#told code")).to_contain_text("/signin#")
    other = bench.page(browser, None)
    other.goto(page.locator("#told code").text_content())
    expect(other.get_by_label("Account")).to_contain_text("member")
    refused = bench.client("dev", "admin").post("/people/token", data={"name": "member", "days": "9" * 12})
    assert refused.json()["error"]["code"] == "bad-request"

    world.cli("review", world.ticket({"a": "a"}), "--approve", actor="member")
    press(page, "Done")
    press(member, "Remove")
    expect(page.get_by_role("dialog", name="Removed member")).to_contain_text("T-1")


def test_pickers_and_targets_are_large_enough_on_a_phone(bench, world, browser, shell_agent):
    world.configure(agents__sh__model="provider/a-model-with-a-long-name")
    shell_agent.run(shell_agent.ticket(), "echo a > a.txt")
    page = bench.page(browser, viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    small = """[...document.querySelectorAll('button, .button, select, nav a')].filter((one) => {
        const { width, height } = one.getBoundingClientRect();
        return one.checkVisibility() && Math.min(width, height) < 36;
    }).map((one) => one.outerHTML)"""
    for path in ("/", "/people", "/history", REVIEW, "/tickets/T-1"):
        page.goto(bench.url + path)
        expect(page.locator(".bar")).to_be_visible()
        assert page.evaluate(small) == [], path
    picker = page.get_by_label("Model")
    expect(picker).to_have_text("provider/a-model-with-a-long-name (default)")
    assert picker.bounding_box()["width"] > 300
