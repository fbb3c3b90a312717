"""The workbench in real Chromium."""

import re

from playwright.sync_api import expect

from gatekeeper.store.runs import list_runs
from tests.support.model import Hold, Thought, bash, calls, fails, question, says, write
from tests.support.model_protocols import STEP_COST
from tests.support.runs import PAUSE, until
from tests.support.workbench import press, send

HOSTILE = "<img src=x onerror=alert(1)>"


def transcript(page):
    return " ".join(page.locator("#transcript").text_content().split())


def test_from_a_new_ticket_to_main_with_opencode(bench, world, browser, model):
    hold = Hold()
    model.script(
        "Greet",
        calls(Thought("A file will do."), "Writing it.", write("hello.py", "print('hello')\n")),
        calls(bash("echo checked-it")),
        calls(question("Which name?", "World", "Team")),
        says("I **wrote** ", hold, "the greeting."),
    )
    model.script("Say it in Chinese", calls(write("hello.py", "print('你好')\n")), says("Changed."))
    model.script("Break", fails(403, "Not available in your region."))
    world.configure(checks__syntax__run="grep -n print hello.py")
    page = bench.page(browser)
    expect(page.get_by_text("No tickets yet")).to_be_visible()
    page.keyboard.press("n")
    page.get_by_label("Title").fill("Greet the user")
    press(page, "Create")
    page.get_by_label("Model").select_option("mock/m1")
    page.get_by_label("Effort").select_option("high")
    press(page, "Start")

    expect(page.locator(".ask")).to_contain_text("echo checked-it")
    press(page, "Allow once")
    page.get_by_label("Team").check()
    press(page, "Answer")
    expect(page.locator("#R-1-answer strong")).to_have_text("wrote")
    assert "Team" in model.requests_for("Greet")[-1].text
    expect(page.locator("#R-1-head")).to_contain_text("mock/m1 · high")
    expect(page.get_by_text("A file will do.")).to_be_hidden()
    page.locator(".tool summary", has_text="bash").click()
    expect(page.locator(".tool[open] dd").last).to_have_text("checked-it")

    # The server goes away in mid-reply, and the run goes on without it.
    other_tab = page.context.new_page()
    other_tab.goto(page.url)
    expect(other_tab.locator("#R-1-answer")).to_have_text("I wrote")
    bench.stop()
    expect(page.locator("#offline")).to_be_visible()
    hold.release()
    until(lambda: world.blockers("T-1") == ["not-approved"])
    bench.start()
    for tab in (page, other_tab):
        expect(tab.locator("#R-1-answer")).to_have_text("I wrote the greeting.")
        expect(tab.locator("#R-1-tail")).to_contain_text("check syntax passed")
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator(".tool[open]")).to_have_count(1)
    expect(page.locator("#R-1-tail")).to_contain_text(f"${4 * STEP_COST:.4f}")
    streamed = transcript(page)
    assert transcript(other_tab) == streamed
    other_tab.close()
    page.reload()
    assert transcript(page) == streamed

    page.get_by_role("link", name="Review revision 1").click()
    page.locator("#f0-1 td[data-line]").click()
    page.keyboard.type("Say it in Chinese")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#f0 .note.quiet")).to_contain_text("Say it in Chinese")
    press(page, "Request changes and send to the agent")
    expect(page.locator("#R-2-tail")).to_contain_text("check syntax passed")
    assert "print('hello')" in model.requests_for("Say it in Chinese")[0].prompt

    page.get_by_label("Model").select_option("mock/m2")
    send(page, "Break now")
    expect(page.locator("#R-3 [role=alert]")).to_contain_text("Not available in your region.")
    page.reload()
    expect(page.locator("#R-3 [role=alert]")).to_contain_text("Not available in your region.")
    assert model.requests_for("Break now")[0].body["model"] == "m2"

    page.keyboard.press("r")
    page.get_by_role("link", name="Since my last review").click()
    expect(page.locator("td.code.del")).to_have_text("print('hello')")
    page.locator(".check summary").click()
    expect(page.locator(".log")).to_contain_text("1:print('你好')")
    press(page, "Approve and merge")
    expect(page.locator("#landing")).to_contain_text("Approved by dev")
    assert world.show("hello.py") == "print('你好')"
    page.get_by_role("link", name="History").click()
    expect(page.locator("#audit")).to_contain_text("The audit is clean")
    expect(page.locator(".entry").first).to_contain_text(
        re.compile(r"Greet the user.*approved by dev.*\$", re.S)
    )


def test_composing_queueing_stopping_archiving_and_deleting(bench, world, browser, shell_agent):
    shell_agent.ticket()
    page = bench.page(browser)
    page.get_by_role("link", name="Do it").click()
    prompt = page.get_by_label("Prompt", exact=True)
    prompt.fill("echo ")
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    keyboard.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
    )
    keyboard.send("Input.insertText", {"text": "你好"})
    prompt.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as Safari ends a composition
    page.reload()
    expect(prompt).to_have_value("echo 你好")
    assert world.json("session", "list") == []

    send(page, f"echo 你好; {PAUSE}")
    expect(page.locator("#R-1-answer")).to_have_text("你好")
    send(page, "echo second")
    expect(page.locator("#R-2-head")).to_contain_text("Queued")
    shell_agent.release("T-1")
    expect(page.locator("#R-2-answer")).to_have_text("second")
    send(page, f"echo third; {PAUSE}")
    expect(page.locator("#R-3-answer")).to_have_text("third")
    prompt.fill("a draft")
    press(page, "Stop")
    expect(page.locator("#R-3-head")).to_contain_text("Stopped")
    expect(prompt).to_have_value("a draft")
    assert len({run.process for run in list_runs(shell_agent.gate)}) == 1  # it was kept warm

    press(page, "Archive S-1")
    expect(page.get_by_text("Start a new conversation")).to_be_visible()
    page.get_by_role("link", name="S-1").click()
    expect(page.locator(".turn")).to_have_count(3)
    press(page, "Delete")
    expect(page.get_by_text("Its conversation was deleted")).to_be_visible()


def test_a_page_that_changes_shape_does_not_cancel_leaving_it(bench, browser, shell_agent):
    shell_agent.run(shell_agent.ticket(), "echo hi")
    page, held = bench.page(browser), []
    page.goto(f"{bench.url}/tickets/T-1?session=S-1")
    expect(page.locator("#R-1-answer")).to_have_text("hi")
    page.route(f"{bench.url}/tickets/T-1", lambda route: held.append(route))

    press(page, "Archive S-1")
    until(lambda: page.title() and held)  # routes are handled only during a call to the page
    page.evaluate("import('/static/pages.js').then((pages) => pages.refresh())")
    held[0].continue_()

    expect(page.get_by_text("Start a new conversation")).to_be_visible()


def test_flags_are_accepted_one_by_one_and_only_for_the_revision_on_screen(bench, world, browser):
    world.ticket({"a.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"}, paths=["src/**"])
    page = bench.page(browser)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.get_by_label("I accept out-of-scope").check()
    press(page, "Approve")
    expect(page.locator("#decide [role=alert]")).to_contain_text("conflict-markers")
    page.get_by_label("I accept conflict-markers").check()
    page.get_by_label("Your review").fill("Fine by me.")

    world.commit({"b.txt": "unseen\n"})
    world.submit("T-1")
    expect(page.locator("#newer")).to_contain_text("There is a newer revision")
    expect(page.get_by_text("unseen")).to_have_count(0)
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    page.get_by_role("link", name="See revision 2").click()
    expect(page.locator(".file .path")).to_have_text(["a.txt", "b.txt"])
    expect(page.get_by_label("Your review")).to_have_value("Fine by me.")
    for flag in ("out-of-scope", "conflict-markers"):
        expect(page.get_by_label(f"I accept {flag}")).not_to_be_checked()
        page.get_by_label(f"I accept {flag}").check()
    press(page, "Approve")
    press(page, "Merge into main")
    expect(page.locator("#landing")).to_be_visible()
    assert world.show("b.txt") == "unseen"


def test_renames_binaries_big_files_and_both_layouts(bench, world, browser, monkeypatch):
    monkeypatch.setattr("gatekeeper.web.diff_page.COLORED_AT_ONCE", 0)
    lines = (world.checkout / "lines.txt").read_text()
    world.ticket(
        {
            "a.py": "def f():\n    return 1\n",
            "big.txt": "text\n" * 1500,
            "lines.txt": None,
            "moved.txt": lines.replace("line 9\n", "line nine\n"),
            "picture.png": b"\x89PNG\0\1\2\3" * 20,
        }
    )
    page = bench.page(browser)
    page.goto(f"{bench.url}/tickets/T-1/review")
    expect(page.locator(".files a")).to_have_count(4)
    expect(page.locator("#f0 i.k")).to_have_text(["def", "return"])
    expect(page.locator("#f2 summary")).to_contain_text("lines.txt → moved.txt")
    expect(page.locator("#f3")).to_contain_text("not an image")
    expect(page.locator("#f1 td")).to_have_count(0)
    page.locator(".files a", has_text="big.txt").click()
    expect(page.locator("#f1 td.code")).to_have_count(1500)

    held = []
    page.route("**/file?*index=0*", lambda route: held.append(route), times=1)
    page.keyboard.press("s")
    expect(page.locator("#f2-9 td.code")).to_have_text(["line 9", "line nine"])
    for key in ("j", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    until(lambda: page.title() and held)[0].continue_()  # the colors arrive while a line has the focus
    expect(page.locator("#f0 i.k")).to_have_count(2)
    expect(page.locator("#f0-2 td[data-line]").last).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.type("Why one?")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#f0 .note.quiet")).to_contain_text("Why one?")
    (comment,) = world.json("ticket", "show", "T-1")["reviews"]
    assert (comment["path"], comment["line"]) == ("a.py", 2)


def test_markup_stays_text_nothing_is_fetched_and_pages_fit_a_phone(bench, world, browser, shell_agent):
    picture = f"![a]({bench.url}/picture.png) {HOSTILE} {'long' * 60}"
    world.ticket({f'{HOSTILE}".html': picture}, HOSTILE + "长" * 80, body=picture)
    world.cli("review", "T-1", "--comment", "-m", picture, "--at", f'{HOSTILE}".html:1')
    shell_agent.run("T-1", f"echo '{picture}'")
    world.refused("unreviewed", f"{world.commit({'b': 'b'}, HOSTILE)}:refs/heads/main")
    page = bench.page(browser, viewport={"width": 375, "height": 700})
    fetched = []
    page.on("request", lambda request: request.resource_type == "image" and fetched.append(request.url))
    for path in ("/", "/tickets/T-1", "/tickets/T-1/review", "/history", "/people"):
        page.goto(bench.url + path)
        expect(page.locator(".bar")).to_be_visible()
        if path != "/people":
            expect(page.locator("main")).to_contain_text("Refused" if path == "/history" else HOSTILE)
        expect(page.locator("main img, main script")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert [url for url in fetched if not url.startswith(f"{bench.url}/static/")] == []


def test_signing_in_and_out_and_a_board_that_updates_itself(bench, world, browser):
    link = bench.link()
    first = bench.page(browser, None)
    first.goto(link)
    expect(first.get_by_text("No tickets yet")).to_be_visible()
    assert (first.url, first.context.cookies()) == (f"{bench.url}/", [])
    world.ticket({"a.txt": "a"}, "Pushed meanwhile")
    expect(first.locator("#needs_you")).to_contain_text("Pushed meanwhile")
    first.keyboard.press("/")
    first.keyboard.type("nothing")
    expect(first.get_by_text("No tickets match")).to_be_visible()
    first.get_by_role("link", name="People").click()
    first.get_by_label("Name", exact=True).fill("member")
    first.get_by_label("Role", exact=True).select_option("read")
    press(first, "Add")
    expect(first.locator("#told code")).to_contain_text("gk_")

    second = bench.page(browser, None)
    second.goto(link)
    expect(second.get_by_role("alert")).to_contain_text("not valid")
    second.goto(f"{bench.url}/tickets/T-1/review")
    second.get_by_label("Your token").fill(first.locator("#told code").text_content())
    press(second, "Sign in")
    expect(second.locator(".file .path")).to_have_text("a.txt")
    expect(second.get_by_role("button", name="Approve")).to_have_count(0)
    world.cli("user", "remove", "member")
    expect(second.get_by_label("Your token")).to_be_visible()

    press(first, "Done")
    first.get_by_label("Account").click()
    press(first, "Sign out")
    expect(first.get_by_label("Your token")).to_be_visible()


def test_a_broken_gate_shows_at_the_end_of_a_long_conversation(bench, world, browser, shell_agent):
    shell_agent.run(shell_agent.ticket(), "seq 200")
    (world.gate / "hooks" / "update").unlink()
    page = bench.page(browser, viewport={"width": 375, "height": 700})
    page.goto(f"{bench.url}/tickets/T-1")
    expect(page.locator("#R-1-tail")).to_be_in_viewport()
    expect(page.get_by_label("The gate needs repair")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_label("The gate needs repair").click()
    expect(page.get_by_text("not in working order")).to_be_in_viewport()


def test_nothing_typed_is_dropped_or_overwrites_anothers_text(bench, world, browser):
    name = world.ticket({"a.txt": "one\ntwo\n"})
    page = bench.page(browser)
    page.get_by_text("A change").click()
    page.locator('td[data-line="2"]').last.click()
    page.get_by_label("Comment on this line").fill("Why two?")
    page.reload()
    expect(page.get_by_label("Comment on this line")).to_have_value("Why two?")
    press(page, "Approve")
    expect(page.get_by_text("This comment is not added yet")).to_be_visible()
    assert world.blockers(name) == ["not-approved"]

    dialog = page.get_by_role("dialog")
    press(page, "Edit")
    dialog.get_by_label("Description").fill("Mine")
    world.cli("ticket", "edit", name, "--body", "Theirs")
    press(page, "Save")
    expect(dialog).to_contain_text("Someone else changed this ticket")
    expect(dialog.get_by_label("Description")).to_have_value("Mine")
    expect(dialog.locator("textarea[name=body]")).to_have_text("Theirs")  # the page has caught up
    press(dialog, "Cancel")
    press(page, "Edit")
    dialog.get_by_label("Title").fill("Renamed")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Renamed")
    assert world.json("ticket", "show", name)["body"] == "Theirs"
