"""The gate's first records: its rules, and the seed that `audit` counts from."""

from __future__ import annotations

import os

import tomlkit

from gatekeeper.core.claims import AWAIT_SEED, claim
from gatekeeper.core.clock import now
from gatekeeper.core.config_cache import UNKNOWN_EDITOR, load_rules
from gatekeeper.core.config_record import last_protected
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.liveness import process_token
from gatekeeper.core.resources import template
from gatekeeper.core.text import storable
from gatekeeper.install.files import write_file
from gatekeeper.install.history import branch_tips, read_refs
from gatekeeper.install.target import SEEDED_AT, SEEDING_FROM
from gatekeeper.policy.names import HEADS, ZERO, parse_id
from gatekeeper.repo.source import CHECKOUT, SOURCE_URL
from gatekeeper.store.gate import Gate
from gatekeeper.store.installs import skip_numbers


def write_rules(gate: Gate, branch: str) -> bool:
    """False if the gate had its own gate.toml, which is never overwritten."""
    absent = not os.path.lexists(gate.layout.config)
    if absent:
        rules = tomlkit.parse(template("gate.toml"))
        rules["protected"] = last_protected(gate.db.conn) or [branch]
        write_file(gate.layout.config, tomlkit.dumps(rules).encode())
    ours = absent or not get_meta(gate.db.conn, SEEDED_AT)  # a later edit was made by someone unknown
    load_rules(gate.layout, gate.db.conn, gate.git, editor=gate.actor if ours else UNKNOWN_EDITOR)
    return absent


def record_seed(gate: Gate, branch: str, *, url: str | None, checkout: str | None, restarted: bool) -> None:
    """Take the branches as they are as the start of the record. This happens once in a database's life."""
    connection, protected = gate.db.conn, gate.config.protected
    with gate.transaction():
        if get_meta(connection, SEEDED_AT):
            return
        tips = branch_tips(read_refs(gate.git, HEADS))
        for name in filter(tips.__contains__, protected):
            claim(
                connection,
                branch=name,
                kind="seed",
                old=ZERO,
                new=tips[name],
                actor=gate.actor,
                process=process_token(),
            )
        gate.settle()
        gate.record("install", None, refs=tips, restarted=restarted)
        _skip_used_numbers(gate)
        meta = {SOURCE_URL: url, CHECKOUT: checkout, SEEDING_FROM: None, SEEDED_AT: now()}
        for key, value in {**meta, AWAIT_SEED: None if tips else branch}.items():
            set_meta(connection, key, value and storable(value))


def _skip_used_numbers(gate: Gate) -> None:
    """A new T-1 must not take over the clone or the revisions of one that this database never knew."""
    names = [part for ref in read_refs(gate.git, "refs/gatekeeper/") for part in ref.split("/")[3:4]]
    names += os.listdir(gate.layout.clones) if os.path.isdir(gate.layout.clones) else []
    for table, letter in (("tickets", "T"), ("runs", "R")):
        if highest := max((parse_id(name, letter, bare=False) or 0 for name in names), default=0):
            skip_numbers(gate, table, highest)
