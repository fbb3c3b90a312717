"""Choices, attachments and plans in real Chromium."""

import json

from playwright.sync_api import expect

from gatekeeper.review.attachments import LARGEST_FILE
from tests.support.pictures import png
from tests.support.workbench import press, send
from tests.support.workflow import add_agent, prompts_to

GIVE = """(target, [kind, name, type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], name, { type }));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  target.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options));
}"""


def give(target, how, name, content, media_type="text/plain"):
    target.evaluate(GIVE, [how, name, media_type, list(content)])
    expect(target.page.locator(".attached label:not([aria-busy])", has_text=name)).to_be_visible()


def test_a_ticket_gets_its_choices_and_files_from_the_forms(bench, world, browser, shell_agent):
    add_agent(world, "other", "print('Ran', os.environ['GATEKEEPER_MODEL'])")
    page = bench.page(browser)
    page.keyboard.press("n")
    page.get_by_label("Title").fill("Fix the layout")
    give(page.get_by_label("Description"), "paste", "image.png", png(), "image/png")
    give(page.locator("body"), "drop", "wrong.txt", b"no")
    page.get_by_label("wrong.txt").uncheck()
    page.get_by_text("Agent, model and priority").click()
    page.get_by_title("Agent").fill("othr")
    expect(
        page.locator("#offered-agent option[value=other], #offered-agent option:text-is('other')")
    ).to_be_attached()
    page.get_by_title("Priority").fill("4")
    press(page, "Create")
    expect(page.locator("dialog form > .form-error")).to_contain_text("unknown-agent")
    page.get_by_title("Agent").fill("other")
    page.get_by_title("Model").fill("big")
    press(page, "Create")
    expect(page.locator("#attachments canvas[width]")).to_be_visible()
    expect(page.get_by_label("Model")).to_contain_text("big (default)")
    view = world.json("ticket", "show", "T-1")
    assert (view["agent"], view["model"], view["priority"]) == ("other", "big", 4)
    assert [one["name"] for one in view["attachments"]] == ["image.png"]
    with page.expect_download() as download:
        page.locator("#attachments button").click()
    assert download.value.path().read_bytes() == png()

    with page.expect_file_chooser() as chooser:
        page.locator("#composer [data-attach]").click()
    chooser.value.set_files({"name": "<b>.log", "mimeType": "text/plain", "buffer": b"crash"})
    expect(page.locator("#composer .attached label:not([aria-busy])")).to_have_text("<b>.log")
    send(page, "See the log")
    expect(page.locator("#R-1-answer")).to_have_text("Ran big")
    assert "attachments/_b_.log" in prompts_to(world, "other")[0]
    expect(page.locator("#composer .attached label")).to_have_count(0)

    give(page.get_by_label("Prompt", exact=True), "paste", "later.txt", b"kept")
    press(page, "Edit")
    page.get_by_label("Remove image.png").check()
    page.locator("#edit-form").get_by_title("Model").fill("small")
    press(page, "Save")
    expect(page.locator("#details")).to_contain_text("small")
    expect(page.locator("#attachments button")).to_have_count(1)
    expect(page.get_by_label("Model")).to_contain_text("small (default)")
    send(page, "Again")
    expect(page.locator("#R-2-answer")).to_have_text("Ran small")
    assert "later.txt" in prompts_to(world, "other")[1]


def test_an_upload_is_limited_and_only_its_senders(bench, world):
    ada, bob = bench.client("ada", "push"), bench.client("bob", "push")
    assert ada.post("/attachments?name=big", content=b"x" * (LARGEST_FILE + 1)).status_code == 413
    number = ada.post("/attachments?name=../../page.html", content=b"<script>" * 1_000_000).json()["id"]
    form = {"title": "Look", "attach": number}
    assert bob.post("/tickets", data=form).json()["error"]["code"] == "bad-attachment"
    assert ada.post("/tickets", data=form).json()["go"] == "/tickets/T-1"
    (file,) = world.json("ticket", "show", "T-1")["attachments"]
    headers = bob.get(f"/tickets/T-1/attachments/{file['id']}").headers
    assert (file["name"], headers["content-type"]) == ("page.html", "application/octet-stream")


def test_a_plan_is_edited_and_opened_with_one_button(bench, world, browser, shell_agent):
    tickets = [
        {
            "title": "Add the model",
            "body": "One table, <b>exports</b>.\n\nTest it.",
            "paths": ["src/**", "tests/**"],
        },
        {"title": "Add a logo"},
        {"title": "Add the page", "body": "Show it.", "after": ["Add the model"]},
    ]
    add_agent(world, "planner", f"print('I cannot.' if turn == 1 else {json.dumps({'tickets': tickets})!r})")
    world.configure(runner__agent="planner")
    page = bench.page(browser, at="/plan")
    page.get_by_label("Goal").fill("Let users export their data")
    press(page, "Make a plan")
    expect(page.get_by_text("I cannot.")).to_be_visible()
    press(page, "Plan again")
    page.get_by_label("Title").first.fill("Add the table")
    page.reload()
    expect(page.get_by_label("Title").first).to_have_value("Add the table")
    page.get_by_label("Open number 1").uncheck()
    press(page, "Open the ticked tickets")
    expect(page.locator(".form-error")).to_contain_text("bad-after")
    assert world.json("ticket", "list", "--all") == []
    page.get_by_label("Open number 1").check()
    page.get_by_label("Open number 2").uncheck()
    press(page, "Open the ticked tickets")
    expect(page.locator("#row-T-2")).to_contain_text("Add the page")
    first, second = (world.json("ticket", "show", name) for name in ("T-1", "T-2"))
    assert (first["title"], first["body"], second["after"]) == ("Add the table", tickets[0]["body"], ["T-1"])
