"""The gate's first records: its rules, and the seed that `audit` counts from."""

from __future__ import annotations

import os

import tomlkit

from gatekeeper.core.claims import AWAIT_SEED, claim
from gatekeeper.core.clock import now
from gatekeeper.core.config_cache import load_rules
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.liveness import process_token
from gatekeeper.core.resources import template
from gatekeeper.install.files import write_file
from gatekeeper.install.history import branch_tips, read_refs
from gatekeeper.install.target import SEEDED_AT, SEEDING_FROM
from gatekeeper.policy.names import HEADS, ZERO
from gatekeeper.store.gate import Gate


def write_rules(gate: Gate, branch: str) -> bool:
    """False if the gate had its own gate.toml, which is never overwritten."""
    absent = not os.path.lexists(gate.layout.config)
    if absent:
        rules = tomlkit.parse(template("gate.toml"))
        rules["protected"] = [branch]
        write_file(gate.layout.config, tomlkit.dumps(rules).encode())
    editor = {"editor": gate.actor} if absent or not get_meta(gate.db.conn, SEEDED_AT) else {}
    load_rules(gate.layout, gate.db.conn, gate.git, **editor)
    return absent


def record_seed(gate: Gate, branch: str, facts: dict[str, str | None], **detail: object) -> None:
    """Take the branches as they are now as the start of the record. This happens once in a gate's life."""
    connection, protected = gate.db.conn, gate.config.protected
    refs = read_refs(gate.git, HEADS)
    with gate.transaction():
        if get_meta(connection, SEEDED_AT):
            return
        for name, tip in branch_tips(refs).items():
            if name in protected:
                claim(
                    connection,
                    branch=name,
                    kind="seed",
                    old=ZERO,
                    new=tip,
                    actor=gate.actor,
                    process=process_token(),
                )
        gate.settle()
        gate.record("install", None, refs=branch_tips(refs), **detail)
        awaited = None if HEADS + branch in refs else branch
        for key, value in {**facts, AWAIT_SEED: awaited, SEEDED_AT: now(), SEEDING_FROM: None}.items():
            set_meta(connection, key, value)
