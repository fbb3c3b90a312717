"""What an agent asks of a person, in the browser."""

from tests.support.workbench import press, send


def test_a_question_is_answered_and_follow_ups_are_taken_and_dropped(bench, world, shell_agent, browser):
    from playwright.sync_api import expect

    script = """
    echo half > half.txt
    "$GATEKEEPER_TOOLS" propose 'Tidy <b>up</b>' 'Start at `a.py`. <script>alert(1)</script>'
    "$GATEKEEPER_TOOLS" propose 'Rewrite it all'
    "$GATEKEEPER_TOOLS" finish needs-input 'Red or <i>blue</i>?'
    """
    shell_agent.run(shell_agent.ticket(), script)
    reader = bench.client("rita", "read")
    assert "Take as a ticket" not in reader.get("/").text
    assert [reader.post(f"/follow-ups/F-1/{verb}").status_code for verb in ("take", "drop")] == [403, 403]

    page = bench.page(browser)
    expect(page.locator("#needs_you #row-T-1")).to_contain_text("Red or <i>blue</i>?")
    page.get_by_text("Rewrite it all").click()
    press(page, "Drop")
    expect(page.locator("#follow-up-F-2")).to_have_count(0)

    page.goto(f"{bench.url}/tickets/T-1/review")
    page.get_by_text("Tidy <b>up</b>").click()
    expect(page.locator("#follow-up-F-1")).to_contain_text("<script>alert(1)</script>")
    press(page, "Take as a ticket")
    page.wait_for_url("**/tickets/T-2")
    assert [each["state"] for each in world.json("ticket", "show", "T-1")["follow_ups"]] == [
        "taken",
        "dropped",
    ]
    assert world.jobs() == []

    page.goto(f"{bench.url}/tickets/T-1")
    expect(page.locator("#agent-needs")).to_contain_text("Red or")
    send(page, "echo blue > half.txt")
    expect(page.locator("#agent-needs")).to_have_count(0)
