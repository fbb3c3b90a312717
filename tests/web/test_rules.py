"""Pages follow the rules by path."""


def test_history_and_the_ticket_name_the_rule_that_approved(bench, world):
    world.configure(rules__docs__paths=["docs"], rules__docs__approvals=0)
    world.ticket({"docs/note.md": "A note.\n"})
    world.accepted("HEAD:main")
    client = bench.client("dev", "admin")
    for page in ("/history", "/tickets/T-1/review"):
        assert "approved by rule docs" in client.get(page).text.lower()


def test_only_an_owner_is_offered_to_approve_and_merge(bench, world):
    world.configure(rules__auth__paths=["auth"], rules__auth__owners=["alice"])
    world.ticket({"auth/keys.txt": "keys\n"})
    pages = {
        name: bench.client(name, "review").get("/tickets/T-1/review").text for name in ("alice", "carol")
    }
    assert [name for name, page in pages.items() if "Approve and merge" in page] == ["alice"]
