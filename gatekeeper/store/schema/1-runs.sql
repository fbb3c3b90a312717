CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    role TEXT NOT NULL DEFAULT 'work' CHECK (role IN ('work', 'review')),
    actor TEXT NOT NULL,        -- who asked for it
    agent TEXT NOT NULL,
    model TEXT,
    process TEXT NOT NULL,      -- active means no outcome yet and this process is alive
    outcome TEXT CHECK (outcome IN ('succeeded', 'failed', 'stopped', 'limit', 'interrupted'))
);
CREATE INDEX runs_by_ticket ON runs (ticket);
