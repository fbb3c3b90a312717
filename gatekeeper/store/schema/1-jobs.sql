-- Slow work that was asked for in the workbench. Only the newest job of each kind on a ticket is kept.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    arguments TEXT NOT NULL,    -- JSON
    process TEXT NOT NULL,
    progress TEXT NOT NULL DEFAULT '',  -- the last thing that it said
    error TEXT,                 -- JSON: code, message, next
    started_at TEXT NOT NULL,
    finished_at TEXT
);
CREATE INDEX jobs_by_ticket ON jobs (ticket);
