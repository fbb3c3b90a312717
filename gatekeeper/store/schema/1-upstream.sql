-- The one move that `upstream pull` has fetched for a branch, and is pushing through the hooks right now.
CREATE TABLE imports (
    branch TEXT PRIMARY KEY,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    url TEXT NOT NULL,          -- as config_cache.settings spells it, so without credentials
    process TEXT NOT NULL,      -- the record is void once this process is gone
    at TEXT NOT NULL
) WITHOUT ROWID;

-- Tickets that end a divergence. Each must land with `sha`, upstream's commit, as an ancestor.
CREATE TABLE upstream_joins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    sha TEXT NOT NULL
);

-- Commits sent upstream for a pull request. Written before the push, so that we always know our own.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    ticket INTEGER REFERENCES tickets (id),     -- NULL for a protected branch as a whole
    revision INTEGER REFERENCES revisions (id),
    head TEXT NOT NULL,         -- the branch upstream
    sha TEXT NOT NULL,
    onto TEXT NOT NULL,
    approvers TEXT NOT NULL,    -- one name a line
    at TEXT NOT NULL
);
CREATE INDEX proposals_by_ticket ON proposals (ticket);

-- The tickets that `revert` opened.
CREATE TABLE reverts (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    undoes INTEGER NOT NULL REFERENCES tickets (id)
);
