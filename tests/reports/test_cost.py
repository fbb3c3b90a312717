from gatekeeper.core.clock import now
from gatekeeper.review.tickets import create_ticket
from gatekeeper.store.runs import insert_run


def test_cost_adds_up_by_ticket_and_by_model(world):
    assert "No agent has run yet" in world.cli("cost").out
    runs = [
        (1, "work", "big", 1.5, "2020-01-01T00:00:00.000Z"),
        (1, "review", "small", 0.25, now()),
        (2, "work", "big", 2.0, now()),
        (2, "work", None, 0, now()),
        (2, "work", None, 0, None),  # stopped while it was queued
    ]
    with world.open() as gate:
        create_ticket(gate, "First")
        create_ticket(gate, "Second")
        same = {
            "root": None,
            "actor": "dev",
            "agent": "a",
            "process": "0-gone",
            "outcome": "succeeded",
            "rested": 1,
        }
        for ticket, role, model, cost, started in runs:
            facts = {"cost_usd": cost, "tokens_input": int(cost * 1000), "started_at": started}
            insert_run(gate, ticket=ticket, role=role, model=model, **facts, **same)

    report = world.json("cost")
    assert [(each["id"], each["cost_usd"]) for each in report["tickets"]] == [("T-2", 2.0), ("T-1", 1.75)]
    assert [(each["model"], each["runs"]) for each in report["models"]] == [
        ("big", 2),
        ("small", 1),
        (None, 1),
    ]
    assert report["total"]["tokens"]["input"] == 3750
    assert world.json("cost", "T-1")["total"]["cost_usd"] == 1.75
    for since in ("7d", "2021-01-01"):
        assert world.json("cost", "--since", since)["total"]["cost_usd"] == 2.25
    assert "Total: $3.75 for 4 runs. 1 run reported no cost." in world.cli("cost").out
    assert world.try_cli("cost", "--since", "soon").status == 2
