-- Where an imported ticket came from.
CREATE TABLE ticket_origins (
    ticket INTEGER PRIMARY KEY REFERENCES tickets (id),
    link TEXT NOT NULL,
    labels TEXT NOT NULL        -- JSON list
);

-- Files for a ticket's agent.
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    ticket INTEGER REFERENCES tickets (id),     -- NULL while the form that it was pasted into is unsent
    run INTEGER REFERENCES runs (id),           -- the prompt that it came with
    name TEXT NOT NULL,
    image_type TEXT,                            -- the media type, if it is a picture that models read
    actor TEXT NOT NULL,
    created_at TEXT NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (ticket, name)
);

CREATE TABLE sent_attachments (
    attachment INTEGER NOT NULL REFERENCES attachments (id) ON DELETE CASCADE,
    run INTEGER NOT NULL REFERENCES runs (id),
    PRIMARY KEY (attachment, run)
) WITHOUT ROWID;

CREATE TRIGGER attachments_erased AFTER UPDATE OF state ON sessions WHEN new.state = 'deleted' BEGIN
    DELETE FROM attachments WHERE run IN (SELECT id FROM runs WHERE session = new.id);
END;
