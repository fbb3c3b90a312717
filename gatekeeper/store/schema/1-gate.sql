-- Times are UTC ISO 8601 text. "sha" columns hold full object ids.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE config_cache (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    digest TEXT NOT NULL,
    writer TEXT NOT NULL,
    rules BLOB NOT NULL,
    settings TEXT NOT NULL
);

CREATE TABLE ledger (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    ticket INTEGER,
    detail TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX ledger_by_kind ON ledger (kind);
CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

-- One step of a protected branch. pre-receive claims it; it has landed once the ref really moved.
CREATE TABLE landings (
    id INTEGER PRIMARY KEY,
    branch TEXT NOT NULL,
    kind TEXT NOT NULL,         -- fast-forward, merge, squash; or with no ticket: seed, create, import
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    ticket INTEGER REFERENCES tickets (id),
    revision INTEGER REFERENCES revisions (id),
    approvers TEXT NOT NULL,    -- one name a line
    actor TEXT NOT NULL,
    process TEXT NOT NULL,      -- the receive-pack that holds the claim
    state TEXT NOT NULL CHECK (state IN ('claimed', 'landed', 'expired')),
    at TEXT NOT NULL
);
CREATE INDEX landings_claimed ON landings (id) WHERE state = 'claimed';
CREATE UNIQUE INDEX landings_once ON landings (ticket) WHERE state = 'landed';
CREATE INDEX landings_by_commit ON landings (new);
