"""A form that is sent twice acts once."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from gatekeeper.store.runs import list_runs
from tests.support.runs import until
from tests.support.workbench import press


def test_starting_again_while_the_conversation_loads_starts_nothing(bench, browser, shell_agent):
    shell_agent.ticket()
    page, held = bench.page(browser, at="/tickets/T-1"), []
    page.route(lambda url: "session=S-1" in url or url.endswith("/T-1"), lambda route: held.append(route))
    prompt = page.get_by_label("Prompt", exact=True)
    prompt.fill("echo once")
    prompt.press("Enter")
    expect(prompt).to_have_value("")
    prompt.press("Enter")
    press(page, "Start")
    until(lambda: page.title() and held)
    page.unroute_all()
    page.reload()
    expect(page.locator("#R-1-answer")).to_have_text("once")
    assert [run.prompt for run in list_runs(shell_agent.gate)] == ["echo once"]


def test_a_form_whose_answer_was_lost_is_not_acted_on_again_unless_it_changes(bench, world, browser):
    world.ticket({"a.txt": "a"})
    page = bench.page(browser, at="/tickets/T-1/review")
    review = page.get_by_label("Your review")
    for text, more in (("Once", ""), ("Twice", " more")):
        page.route("**/comment", lambda route: (route.fetch(), route.abort()), times=1)
        review.fill(text)
        with page.expect_event("requestfailed", lambda request: request.method == "POST"):
            press(page, "Comment")
        expect(page.locator("#decide")).not_to_have_attribute("aria-busy", "true")
        review.press_sequentially(more)
        press(page, "Comment")
        expect(review).to_have_value("")
    said = [one["message"] for one in world.json("ticket", "show", "T-1")["reviews"]]
    assert said == ["Once", "Twice", "Twice more"]


def test_repeats_at_once_share_an_answer_but_people_and_refusals_do_not(bench, world):
    member, peer = bench.client("member", "push"), bench.client("peer", "push")

    def create(client, title="New"):
        return client.post("/tickets", data={"title": title}, headers={"Idempotency-Key": "one"}).json()

    assert create(member, " ")["error"]["code"] == "bad-title"
    with ThreadPoolExecutor(4) as pool:
        assert {answer["go"] for answer in pool.map(create, [member] * 4)} == {"/tickets/T-1"}
    assert create(peer)["go"] == "/tickets/T-2"
    until(lambda: all("notice busy" not in peer.get(f"/tickets/T-{number}").text for number in (1, 2)))
