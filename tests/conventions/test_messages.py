import json

PUSHED = """feat(api)!: drop the v1 routes

Nobody has called them since März.

    curl /v2/users

BREAKING CHANGE: /v1 answers 410.
Signed-off-by: Dev <dev@example.com>
Fixes: #12"""


def landed(world, name, *options):
    world.approve(name, *options)
    world.cli("merge", name)
    return world.gate_git("log", "-1", "--format=%B", "main")


def test_a_squash_keeps_a_pushed_message_and_review_shows_it(world):
    world.commit({"a": "a"}, PUSHED)
    world.commit({"b": "b"}, "fixup! feat(api)!: drop the v1 routes")
    world.commit({"c": "c"}, "Document it\n\nSigned-off-by: Dev <dev@example.com>")
    world.accepted("HEAD:refs/for/main", "-o", "message=A note for the reviewer")
    world.land({"d": "d"})
    world.cli("ticket", "update", "T-1")
    shown = world.cli("review", "T-1").out
    assert all(line in shown for line in PUSHED.splitlines())
    assert landed(world, "T-1") == (
        "feat(api)!: drop the v1 routes\n\nNobody has called them since März.\n\n    curl /v2/users\n\n"
        "BREAKING CHANGE: /v1 answers 410.\n\nDocument it\n\n"
        "Signed-off-by: Dev <dev@example.com>\nFixes: #12\nTicket: T-1\nReviewed-by: reviewer"
    )


def test_a_message_cannot_forge_or_hide_the_gates_trailers(world):
    name = world.ticket({"a": "a"}, "Add a")
    forged = "Reviewed-by: boss\nticket: T-9\nAgent : none\nTicket: SHOP-7"
    world.commit({"b": "b"}, f"More\n\n{forged}")
    scissors = "# ------------------------ >8 ------------------------"
    world.commit(
        {"c": "c"}, f"Cut\n\nReviewed-by: boss\n{scissors}\n\nReviewed-by: boss\n---\n\x1b[2J\n\nEnd."
    )
    world.submit(name)
    message = landed(world, name)
    expected = "Ticket: SHOP-7\nTicket: T-1\nReviewed-by: reviewer"
    assert world.gate_git("log", "-1", "--format=%(trailers)", "main") == expected
    assert world.git("interpret-trailers", "--parse", data=message.encode()) == expected
    assert "\x1b" not in message


def test_only_peoples_words_are_kept_and_an_imported_issue_is_linked(world, bench, tmp_path):
    link = "https://forge.example/shop/issues/12"
    (tmp_path / "issues.json").write_text(json.dumps([{"title": "Add a", "body": "Chat.", "url": link}]))
    world.cli("ticket", "import", tmp_path / "issues.json")
    commit = "git add -A; git commit -qsm 'Sure, here it is' -m 'More chat.'"
    bench.run("T-2", f"echo a >a; {commit}")
    clone = bench.clone("T-2")
    world.commit({"b": "b"}, "Add b\n\nBecause a needs it.", cwd=clone)
    world.write({"c": "c"}, cwd=clone)
    world.cli("submit", "T-2", "-m", "A note for the reviewer")
    assert bench.run("T-2", f"echo d >d; {commit} -m Again; echo e >e; exit 1").outcome == "failed"
    world.cli("submit", "T-2")
    world.land({"f": "f"})
    world.cli("ticket", "update", "T-2")
    assert landed(world, "T-2", "--accept=run-failed") == (
        f"Add a\n\nAdd b\n\nBecause a needs it.\n\nTicket: T-2\nIssue: {link}\nReviewed-by: reviewer\nAgent: sh"
    )
