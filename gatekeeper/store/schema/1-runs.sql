CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    role TEXT NOT NULL,
    agent TEXT NOT NULL,
    pinned INTEGER NOT NULL,    -- the agent was asked for by name, so later prompts stay with it
    conversation TEXT NOT NULL DEFAULT '',  -- the agent's own name for the session
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'archived', 'deleted')),
    created_at TEXT NOT NULL
);
CREATE INDEX sessions_by_ticket ON sessions (ticket);

-- Rows are never deleted: the hooks and the run-failed flag rest on them.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    role TEXT NOT NULL DEFAULT 'work' CHECK (role IN ('work', 'review')),
    actor TEXT NOT NULL,        -- who asked for it
    agent TEXT NOT NULL,
    model TEXT,                 -- the one that really answered
    process TEXT NOT NULL,      -- active means no outcome yet and this process is alive
    outcome TEXT CHECK (outcome IN ('succeeded', 'failed', 'stopped', 'limit', 'interrupted')),
    session INTEGER REFERENCES sessions (id),
    root INTEGER,               -- the run that a person started, and that led to this one
    worker TEXT NOT NULL DEFAULT '',    -- how the process knows its runs
    owner TEXT,                 -- the foreground command that the run must not outlive
    rested INTEGER NOT NULL DEFAULT 0,  -- the checks and rounds that follow the run are over too
    effort TEXT,
    asked_model TEXT NOT NULL DEFAULT '',
    asked_effort TEXT NOT NULL DEFAULT '',
    workdir TEXT,               -- a reviewer's checkout
    from_revision INTEGER,
    confined INTEGER,
    steps INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL NOT NULL DEFAULT 0,
    tokens_input INTEGER NOT NULL DEFAULT 0,
    tokens_output INTEGER NOT NULL DEFAULT 0,
    tokens_reasoning INTEGER NOT NULL DEFAULT 0,
    tokens_cache_read INTEGER NOT NULL DEFAULT 0,
    tokens_cache_write INTEGER NOT NULL DEFAULT 0,
    snapshot TEXT,
    revision INTEGER,           -- the number of the revision that it made
    created_at TEXT NOT NULL DEFAULT '',
    started_at TEXT,
    ended_at TEXT,
    active_at TEXT NOT NULL DEFAULT '',
    waiting TEXT,               -- JSON: {"kind", "message"}
    asks TEXT,                  -- JSON: the open permission requests and questions
    error TEXT,                 -- JSON: {"code", "message", "next"}
    prompt TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_ticket ON runs (ticket);
CREATE INDEX runs_by_session ON runs (session);
CREATE INDEX runs_by_root ON runs (root);
CREATE INDEX runs_not_rested ON runs (id) WHERE rested = 0;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,   -- a cursor, so never used twice
    session INTEGER NOT NULL,
    run INTEGER NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX events_by_run ON events (run);

-- What people tell a run that is under way.
CREATE TABLE controls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs (id),
    actor TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('stop', 'answer')),
    data TEXT NOT NULL
);
CREATE INDEX controls_by_run ON controls (run);

-- The process that keeps a ticket's agent warm, and takes its next prompts.
CREATE TABLE warm_workers (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    worker TEXT NOT NULL,
    process TEXT NOT NULL
);
