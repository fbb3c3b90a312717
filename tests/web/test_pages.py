"""Pages and actions over plain HTTP."""

import json
import os
import re

from httpx_sse import connect_sse

from gatekeeper.agents import events
from gatekeeper.store.agent_reviews import Finding, finish_agent_review, insert_agent_review
from gatekeeper.store.events import append_events
from gatekeeper.store.jobs import last_job, unfinished_jobs
from gatekeeper.store.revisions import get_revision
from gatekeeper.web.bubbles import Conversation
from tests.support.flag_bench import github_token
from tests.support.forge import Forge
from tests.support.runs import PAUSE, kill, until


def finished_job(world, ticket=1):
    with world.open() as gate:
        until(lambda: not unfinished_jobs(gate, ticket))
        return last_job(gate, ticket)


def names_in(page, section):
    return re.findall(
        r'id="row-(T-\d+)"', page.text.partition(f'id="{section}"')[2].partition("</section>")[0]
    )


def parts_until(client, word, **headers):
    """The parts that a stream brings, by id, up to the message that holds `word`; and that message's id."""
    parts = {}
    with connect_sse(client, "GET", "/events?session=S-1", headers=headers) as source:
        for message in source.iter_sse():
            if message.event == "parts":
                parts.update({part["id"]: part["html"] for part in json.loads(message.data)})
                if any(word in html for name, html in parts.items() if name.endswith(("answer", "tail"))):
                    return parts, message.id
    raise AssertionError("the stream ended")


def test_the_board_puts_what_needs_me_first_and_can_be_searched(bench, world, monkeypatch):
    world.land({"a.txt": "a"}, "Landed work")
    world.approve(world.ticket({"b.txt": "b"}, "Approved work"))
    world.ticket({"c.txt": "c"}, "修复登录")
    member = bench.client("member", "review")
    board = member.get("/")
    assert [names_in(board, name) for name in ("needs_you", "ready", "landed")] == [["T-3"], ["T-2"], ["T-1"]]
    assert board.text.index("row-T-3") < board.text.index("row-T-2") < board.text.index("row-T-1")
    assert names_in(member.get("/?q=登录"), "found") == ["T-3"]
    assert names_in(member.get("/?q=work&state=merged"), "found") == ["T-1"]
    assert "No tickets match" in member.get("/?q=nothing").text
    monkeypatch.setattr("gatekeeper.web.routes.board.PAGE", 1)
    assert [names_in(member.get(f"/?state=open&page={page}"), "found") for page in (1, 2)] == [
        ["T-3"],
        ["T-2"],
    ]


def test_tickets_are_opened_edited_closed_and_reopened(bench, world):
    member = bench.client("member", "push")
    assert member.post("/tickets", data={"title": " "}).json()["error"]["code"] == "bad-title"
    assert (
        member.post("/tickets", data={"title": "First", "paths": "src/**\r\n"}).json()["go"] == "/tickets/T-1"
    )
    assert finished_job(world).error is None
    member.post("/tickets/T-1/edit", data={"title": "Second", "body": "a\r\nb", "paths": "lib/**"})
    ticket = world.json("ticket", "show", "T-1")
    assert [ticket[key] for key in ("title", "body", "paths", "author")] == [
        "Second",
        "a\nb",
        ["lib/**"],
        "member",
    ]
    assert os.path.isdir(ticket["clone"])
    member.post("/tickets/T-1/close")
    until(lambda: world.state("T-1") == "closed" and finished_job(world).kind == "close")
    member.post("/tickets/T-1/reopen")
    assert world.state("T-1") == "open"


def test_an_unhealthy_gate_says_so_on_every_page(bench, world):
    world.ticket({"a.txt": "a"})
    member, warning = bench.client("member", "admin"), "not in working order"
    pages = ("/", "/?state=closed", "/history", "/people", "/tickets/T-1", "/tickets/T-1/review", "/nothing")
    assert not any(warning in member.get(page).text for page in pages)
    settings = world.config_file.read_text()
    world.config_file.write_text("version = = 1")
    assert all(warning in member.get(page).text for page in pages)
    world.config_file.write_text(settings)
    (world.gate / "hooks" / "update").unlink()
    assert all(warning in member.get(page).text for page in pages)


def test_an_approval_must_name_the_newest_revision(bench, world):
    world.ticket({"a.txt": "one"})
    world.commit({"a.txt": "two"})
    world.submit("T-1")
    member = bench.client("member", "review")
    member.get("/tickets/T-1/review")  # as in another tab: having seen revision 2 there must not count
    for fields, code in (({"revision": "1", "merge": "1"}, "stale-revision"), ({}, "bad-request")):
        assert member.post("/tickets/T-1/approve", data=fields).json()["error"]["code"] == code
    assert world.blockers("T-1") == ["not-approved"]
    member.post("/tickets/T-1/approve", data={"revision": "2"})
    assert world.json("ticket", "show", "T-1")["approvers"] == ["member"]
    member.post("/tickets/T-1/revoke")
    assert world.blockers("T-1") == ["not-approved"]


def test_a_request_for_changes_can_be_dismissed_by_another_reviewer(bench, world):
    world.ticket({"a.txt": "one"})
    member, peer = bench.client("member", "review"), bench.client("peer", "review")
    member.post("/tickets/T-1/request-changes", data={"revision": "1", "message": "No."})
    assert "Dismiss this request" in peer.get("/tickets/T-1/review").text
    peer.post("/tickets/T-1/dismiss", data={"reviewer": "member", "reason": "Away this week."})
    assert world.blockers("T-1") == ["not-approved"]


def test_a_merge_does_not_block_and_its_failure_outlives_the_server(bench, world):
    world.ticket({"a.txt": "a"})
    world.configure(checks__tests__run=r"printf '\033[31m<b>2 failed\n'; exit 1")
    member, tip = bench.client("member", "review"), world.tip()
    with world.open() as gate, gate.lock("land-main"):
        for _ in range(2):  # a double click
            member.post("/tickets/T-1/approve", data={"revision": "1", "merge": "1"})
        assert "Merging…" in member.get("/tickets/T-1/review").text
        bench.stop()
    assert finished_job(world).error.code == "check-failed"
    bench.start()
    assert world.tip() == tip
    assert all(
        "The merge failed" in member.get(page).text for page in ("/tickets/T-1", "/tickets/T-1/review")
    )
    assert names_in(member.get("/"), "needs_you") == ["T-1"]
    assert "\n&lt;b&gt;2 failed\n" in member.get("/checks/log?attempt=1").text

    member.post(
        "/tickets/T-1/waive", data={"revision": "1", "name": "tests", "reason": "Known to be broken."}
    )
    assert "The merge failed" not in member.get("/tickets/T-1").text, "its cause has gone"
    member.post("/tickets/T-1/merge")
    assert finished_job(world).error is None
    assert "Reviewed-by: member" in world.gate_git("log", "-1", "main")


def test_a_ticket_is_submitted_updated_and_checked(bench, world):
    world.write({"a.txt": "a"}, cwd=world.json("ticket", "new", "By hand")["clone"])
    world.land({"b.txt": "b"})
    member = bench.client("member", "push")
    for action in ("submit", "update"):
        member.post(f"/tickets/T-1/{action}")
        until(lambda: "notice busy" not in member.get("/tickets/T-1").text)
    assert world.json("ticket", "show", "T-1")["revisions"][-1]["base"] == world.tip()
    page = member.get("/tickets/T-1").text
    assert ["revision 1" in page, "Updated onto main." in page] == [True, True]
    member.post("/tickets/T-1/clear", data={"kind": "update"})
    assert "Updated onto main." not in member.get("/tickets/T-1").text
    assert "the same change as revision 1" in member.get("/tickets/T-1/review?since=1").text
    world.configure(checks__absent__run="test ! -e a.txt")
    member.post("/tickets/T-1/check", data={"name": "absent", "base": "1"})
    until(lambda: "notice busy" not in member.get("/tickets/T-1").text)
    assert re.search("failed · .* · passed on main", member.get("/tickets/T-1/review").text)


def test_an_agents_findings_stand_above_the_diff_and_on_their_lines(bench, world):
    world.ticket({"a.txt": "a"})
    with world.open() as gate:
        review = insert_agent_review(gate, get_revision(gate, 1), "critic", None)
        finish_agent_review(
            gate, review, "blocking", "One fault.", [Finding("blocking", "a.txt", 1, "Not <b>.")]
        )
    above, _, diff = bench.client("member", "read").get("/tickets/T-1/review").text.partition('id="f0-1"')
    assert 'href="#f0-1"' in above
    assert ["Not &lt;b&gt;." in part for part in (above, diff)] == [True, True]


def test_a_killed_job_is_done_again(bench, world):
    world.approve(world.ticket({"a.txt": "a"}))
    member = bench.client("member", "review")
    with world.open() as gate, gate.lock("land-main"):
        member.post("/tickets/T-1/merge")
        kill(until(lambda: last_job(gate, 1).progress and last_job(gate, 1).process))
    assert (finished_job(world).lease, world.state("T-1")) == (2, "merged")


def test_a_run_that_cannot_start_leaves_its_error_on_the_page(bench, world):
    world.configure(agents__gone__command=["no-such-program"], runner__agent="gone")
    member = bench.client("member", "push")
    page = member.get(member.post("/tickets", data={"title": "Do it", "run": "1"}).json()["go"])
    assert "The agent did not start." in page.text
    assert "no-such-program" in page.text


def test_a_stream_resumes_after_its_last_id_and_reports_a_killed_run(bench, shell_agent, monkeypatch):
    monkeypatch.setattr("gatekeeper.web.routes.events.RECHECK_SECONDS", 0.1)
    run = shell_agent.start(shell_agent.ticket(), f"echo one; {PAUSE}; echo two; {PAUSE}")
    member = bench.client("member", "read")
    before, last = parts_until(member, ">one")
    shell_agent.release("T-1")
    after, last = parts_until(member, "two", **{"Last-Event-ID": last})
    assert re.findall("one|two", after["R-1-answer"]) == ["one", "two"]
    assert "R-1" in before
    kill(shell_agent.now(run).process)
    ended, _ = parts_until(member, "[interrupted]", **{"Last-Event-ID": last})
    page = member.get("/tickets/T-1").text
    assert after["R-1-answer"] in page
    assert "Interrupted" in ended["R-1-head"]
    assert "[interrupted]" in page


def test_the_audit_reports_a_branch_moved_behind_the_hooks(bench, world):
    member = bench.client("member", "read")
    assert "The audit is clean" in member.get("/history/audit").text
    world.ticket({"a.txt": "a"})
    world.gate_git("update-ref", "refs/heads/main", world.head())
    assert "[unexplained-move]" in member.get("/").text
    assert "The audit has a finding" in member.get("/history/audit").text


def test_a_failed_check_outlasts_a_landing_and_its_log_masks_flagged_secrets(bench, world):
    secret = "glpat-" + github_token()[4:24]
    world.ticket({"settings.py": f'GITLAB = "{secret}"\n'})
    world.configure(sandbox__mode="off", checks__tests__run="! cat settings.py")
    world.try_cli("check", "T-1")
    world.approve(other := world.ticket({"b.txt": "b"}))
    world.cli("merge", other)
    reader = bench.client("reader", "read")
    page = reader.get("/tickets/T-1/review").text
    assert "failed before main moved" in page
    log = reader.get(re.search(r"/checks/log\?attempt=\d+", page)[0]).text
    assert ("GITLAB" in log, secret in log) == (True, False)


def test_a_published_ticket_is_not_offered_for_publishing_again(bench, world):
    Forge(world, "pr")
    world.approve(world.ticket({"a.txt": "a"}))
    reader = bench.client("reader", "read")
    assert "gatekeeper upstream publish T-1" in reader.get("/tickets/T-1/review").text
    world.cli("upstream", "publish", "T-1")
    page = reader.get("/tickets/T-1/review").text
    assert ("Published upstream" in page, "upstream publish" in page) == (True, False)


def test_a_page_drawn_between_two_updates_of_the_stream_repeats_nothing(shell_agent):
    gate, run = shell_agent.gate, shell_agent.run(shell_agent.ticket(), "true")
    stream, page = Conversation(run.session), Conversation(run.session)
    stream.catch_up(gate)
    append_events(gate, run, [events.to_json(events.Text("part", "Looking."))])
    page.catch_up(gate)
    append_events(gate, run, [events.to_json(events.Step())])  # the answer so far becomes a note
    stream.catch_up(gate)
    parts = [*page.drawn()[0].parts, *stream.drawn()[0].news(page.cursor, joining=True)]
    shown = {part.id: part.html for part in parts}
    assert [name for name, html in shown.items() if "Looking." in html] == ["R-1-notes"]


def test_a_token_in_a_mangled_link_is_not_logged(bench, world):
    secret = world.json("user", "add", "reader", "--role", "read")["token"]
    assert bench.client(token=secret).get(f"/signin%23{secret}/x{secret}").status_code == 404
    assert bench.client(token=secret).get(f"/signin/x{secret}").status_code == 404
    assert "/signin/x[redacted]" in json.dumps(world.log())
    assert secret not in json.dumps(world.log())


def test_people_are_offered_only_what_they_can_do(bench, world):
    world.configure(review__approvals=2, review__self_approval=False)
    world.ticket({"a": "a"})
    assert "Waiting for a reviewer." in bench.client("reader", "read").get("/").text
    assert "someone else must approve" in bench.client("dev", "admin").get("/tickets/T-1/review").text
    member = bench.client("member", "review")
    assert "Approve and merge" not in member.get("/tickets/T-1/review").text
    world.approve("T-1")
    assert "Approve and merge" in member.get("/tickets/T-1/review").text


def test_work_left_in_the_clone_is_named_before_and_after_the_merge(bench, world):
    clone = world.json("ticket", "new", "Work")["clone"]
    world.write({"a": "a"}, clone)
    world.cli("submit", "T-1")
    world.write({"b": "b"}, clone)
    member = bench.client("member", "review")
    assert "holds work that no revision has" in member.get("/tickets/T-1/review").text
    member.post("/tickets/T-1/approve", data={"revision": "1", "merge": "1"})
    finished_job(world)
    assert "holds work that did not land" in member.get("/tickets/T-1").text


def test_a_refusal_names_what_to_press_where_the_terminal_names_an_option(bench, world):
    world.ticket({"key.txt": github_token()})
    assert "--accept secret" in world.fails("flagged", "review", "T-1", "--approve").err
    answer = bench.client("member", "review").post("/tickets/T-1/approve", data={"revision": 1})
    error = answer.json()["error"]
    assert error["code"] == "flagged"
    assert not re.search("--|gatekeeper", error["message"] + error["next"])
    assert "not-approved" in world.blockers("T-1")
