CREATE TABLE tickets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    branch TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'merged', 'closed')),
    author TEXT NOT NULL,
    paths TEXT NOT NULL,        -- JSON list of globs; empty means anywhere
    started_from TEXT,          -- the branch's commit that the clone was last put on
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE INDEX tickets_by_state ON tickets (state, updated_at);

CREATE TABLE ticket_waits (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    waits_for INTEGER NOT NULL REFERENCES tickets (id),
    PRIMARY KEY (ticket, waits_for)
) WITHOUT ROWID;

CREATE TABLE revisions (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    number INTEGER NOT NULL,
    sha TEXT NOT NULL,
    tree TEXT NOT NULL,
    base TEXT NOT NULL,
    author TEXT NOT NULL,       -- who submitted it: a person or agent:NAME
    run INTEGER,                -- the run that made it
    message TEXT NOT NULL,
    created_at TEXT NOT NULL,
    UNIQUE (ticket, number)
);
CREATE INDEX revisions_by_sha ON revisions (sha);
CREATE INDEX revisions_by_tree ON revisions (tree);

-- The commits that a revision brings, and the ticket whose work each one is.
CREATE TABLE revision_commits (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    sha TEXT NOT NULL,
    PRIMARY KEY (revision, sha)
) WITHOUT ROWID;
CREATE TABLE commit_owners (sha TEXT PRIMARY KEY, ticket INTEGER NOT NULL REFERENCES tickets (id)) WITHOUT ROWID;

-- Lets a hook guess which ticket a squash without a trailer is.
CREATE TABLE revision_paths (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    path BLOB NOT NULL,
    PRIMARY KEY (revision, path)
) WITHOUT ROWID;

-- `revision` is the same change as the earlier `source`, so approvals of that one count.
CREATE TABLE carries (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    source INTEGER NOT NULL REFERENCES revisions (id),
    commits_match INTEGER NOT NULL,
    PRIMARY KEY (revision, source)
) WITHOUT ROWID;

CREATE TABLE flags (
    revision INTEGER NOT NULL REFERENCES revisions (id),
    code TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    reason TEXT NOT NULL,
    fingerprint TEXT NOT NULL   -- equal for the same finding in a rebased revision
);
CREATE INDEX flags_by_revision ON flags (revision);

CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    revision INTEGER NOT NULL REFERENCES revisions (id),
    kind TEXT NOT NULL CHECK (kind IN ('approve', 'request-changes', 'comment', 'revoke', 'dismiss')),
    actor TEXT NOT NULL,
    subject TEXT NOT NULL,      -- whose standing it changes: the actor, except for a dismissal
    message TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    accepted TEXT NOT NULL,     -- flag codes, separated by spaces
    created_at TEXT NOT NULL
);
CREATE INDEX reviews_by_ticket ON reviews (ticket);

-- The revision that each person last looked at.
CREATE TABLE seen (
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    actor TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (ticket, actor)
) WITHOUT ROWID;

-- The latest candidate worked out for a revision. Only a cache.
CREATE TABLE replays (
    sha TEXT NOT NULL,
    base TEXT NOT NULL,
    onto TEXT NOT NULL,
    tree TEXT NOT NULL,
    conflicts BLOB,             -- paths separated by NUL; NULL when clean
    PRIMARY KEY (sha, base)
) WITHOUT ROWID;
