-- What a second agent made of a revision. Advice only: the landing rule never reads this.
CREATE TABLE agent_reviews (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    revision INTEGER NOT NULL REFERENCES revisions (id),
    agent TEXT NOT NULL,
    run INTEGER,                -- NULL if it could not be started
    status TEXT NOT NULL CHECK (status IN ('running', 'clear', 'blocking', 'failed')),
    summary TEXT NOT NULL,      -- for a failed review, the cause
    findings TEXT NOT NULL,     -- JSON
    created_at TEXT NOT NULL
);
CREATE INDEX agent_reviews_by_revision ON agent_reviews (revision);

-- Why the gate stopped working on a revision by itself, and asks a person.
CREATE TABLE handovers (
    revision INTEGER PRIMARY KEY REFERENCES revisions (id),
    code TEXT NOT NULL,
    message TEXT NOT NULL,
    next_step TEXT NOT NULL
);
