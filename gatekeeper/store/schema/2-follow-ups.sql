-- Tickets that agents have proposed. They are not in `tickets`, so nothing can start one until a person takes it.
CREATE TABLE follow_ups (
    id INTEGER PRIMARY KEY,
    ticket INTEGER NOT NULL REFERENCES tickets (id),
    run INTEGER NOT NULL REFERENCES runs (id),
    agent TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    after INTEGER NOT NULL,     -- whether it needs that ticket's work
    created_at TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'proposed' CHECK (state IN ('proposed', 'taken', 'dropped')),
    decided_by TEXT,
    taken_as INTEGER REFERENCES tickets (id)
);
CREATE INDEX follow_ups_by_state ON follow_ups (state);
CREATE INDEX follow_ups_by_ticket ON follow_ups (ticket);
